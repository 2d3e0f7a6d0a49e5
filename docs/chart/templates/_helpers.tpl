{{- define "limiterd.name" -}}
{{- ternary .Release.Name (printf "%s-limiterd" .Release.Name) (contains "limiterd" .Release.Name) | trunc 42 | trimSuffix "-" -}}
{{- end -}}

{{- define "limiterd.labels" -}}
app.kubernetes.io/name: limiterd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "limiterd.secret" -}}
{{- .Values.existingSecret | default (include "limiterd.name" .) -}}
{{- end -}}
