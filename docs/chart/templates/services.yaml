# Checks go to any node.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "limiterd.name" . }}
  labels: {{- include "limiterd.labels" . | nindent 4 }}
spec:
  selector: {{- include "limiterd.labels" . | nindent 4 }}
  ports:
    - { name: http-check, port: 8470 }
    {{- if .Values.rls.enabled }}
    - { name: grpc-rls, port: 8472 }
    {{- end }}
    {{- if .Values.spoe.enabled }}
    - { name: tcp-spoe, port: 8473 }
    {{- end }}
---
# Edits and reports need the primary.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "limiterd.name" . }}-admin
  labels: {{- include "limiterd.labels" . | nindent 4 }}
spec:
  selector: {{- include "limiterd.labels" . | nindent 4 }}
    app.kubernetes.io/component: primary
  ports:
    - { name: http-admin, port: 8471 }
