{{- if not .Values.existingSecret }}
{{- $name := include "limiterd.name" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "limiterd.labels" . | nindent 4 }}
data:
  {{- range list "LIMITERD_CHECK_TOKEN" "LIMITERD_ADMIN_TOKEN" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
