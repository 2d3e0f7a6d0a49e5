{{- if .Values.policy }}
{{- if not (kindIs "string" .Values.policy) }}{{ fail "policy is the text of a file: give it with --set-file, or as a block after policy: |" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "limiterd.name" . }}-policy
  labels: {{- include "limiterd.labels" . | nindent 4 }}
data:
  policy.yaml: {{ .Values.policy | toJson }}
{{- end }}
