# The image that you built from the Dockerfile and pushed.
image: limiterd:latest
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret of your own, with LIMITERD_CHECK_TOKEN, LIMITERD_ADMIN_TOKEN and any other of limiterd's secrets.
# Without one, the chart makes the two tokens, and keeps them across upgrades.
existingSecret: ""

# The text of a policy file: --set-file policy=policy.yaml. An edit applies without a restart.
policy: ""

# Envoy's rate-limit service, on port 8472.
rls:
  enabled: false
  # The name of a ConfigMap that holds envoyproxy/ratelimit's files. An edit applies without a restart.
  configMap: ""

# HAProxy's SPOE, on port 8473.
spoe:
  enabled: false

# More nodes beside the primary. They need a Redis, whose password is LIMITERD_REDIS_PASSWORD in your Secret.
followers: 0
redis: ""

# Each node has a volume. A follower keeps there the usage that it has not yet delivered.
storage:
  className: ""
  primary: 10Gi
  follower: 1Gi

# More flags of `limiterd serve`, and more variables, for every node.
args: []
env: []

resources:
  requests: { cpu: 100m, memory: 256Mi }
nodeSelector: {}
tolerations: []
podAnnotations: {}
