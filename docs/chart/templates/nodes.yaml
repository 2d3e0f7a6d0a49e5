{{- $name := include "limiterd.name" . }}
{{- $roles := list "primary" }}
{{- if int .Values.followers }}
{{- if not .Values.redis }}{{ fail "followers share their limits through Redis: set redis to its URL" }}{{ end }}
{{- $roles = append $roles "follower" }}
{{- end }}
{{- if and .Values.rls.configMap (not .Values.rls.enabled) }}{{ fail "rls.configMap needs rls.enabled" }}{{ end }}
{{- range $role := $roles }}
{{- $follower := eq $role "follower" }}
{{- $policy := and $.Values.policy (not $follower) }}
{{- with $ }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "limiterd.labels" . | nindent 4 }}
spec:
  replicas: {{ ternary (int .Values.followers) 1 $follower }}
  podManagementPolicy: Parallel
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "limiterd.labels" . | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "limiterd.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: limiterd
          image: {{ .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - serve
            - --data=/data/limiterd
            - --listen=:8470
            - --admin-listen=:8471
            {{- if .Values.rls.enabled }}
            - --rls-listen=:8472
            {{- end }}
            {{- if .Values.rls.configMap }}
            - --rls-config=/etc/limiterd/rls
            {{- end }}
            {{- if .Values.spoe.enabled }}
            - --spoe-listen=:8473
            {{- end }}
            {{- if $policy }}
            - --policy=/etc/limiterd/policy/policy.yaml
            {{- end }}
            {{- with .Values.redis }}
            - {{ printf "--redis=%s" . | quote }}
            {{- end }}
            {{- if $follower }}
            - --follower
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env: {{- toYaml .Values.env | nindent 12 }}
          envFrom:
            - secretRef: { name: {{ include "limiterd.secret" . | quote }} }
          ports:
            - { name: check, containerPort: 8470 }
            - { name: admin, containerPort: 8471 }
          # A start that migrates or loads a large database takes a while.
          startupProbe:
            httpGet: { path: /healthz, port: check }
            periodSeconds: 2
            failureThreshold: 450
          livenessProbe:
            httpGet: { path: /healthz, port: check }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: check }
            periodSeconds: 2
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- if $policy }}
            - { name: policy, mountPath: /etc/limiterd/policy, readOnly: true }
            {{- end }}
            {{- if .Values.rls.configMap }}
            - { name: rls, mountPath: /etc/limiterd/rls, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $policy }}
        - { name: policy, configMap: { name: {{ $name }}-policy } }
        {{- end }}
        {{- with .Values.rls.configMap }}
        - { name: rls, configMap: { name: {{ quote . }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ get .Values.storage $role | quote }} }
{{- end }}
{{- end }}
