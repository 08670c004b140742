{{- /*
The class and the Gateway outlive the release. Deleted along with the daemon, they would race it: the tunnel
might or might not be deleted, and `helm uninstall --wait` would hang on their finalizers.
*/}}
{{- with .Values.class.config }}
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata:
  name: {{ $.Values.class.name | quote }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  {{- toYaml . | nindent 2 }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ $.Values.class.name | quote }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  controllerName: {{ $.Values.controllerName | quote }}
  parametersRef:
    group: tunnelgate.dev
    kind: GatewayClassConfig
    name: {{ $.Values.class.name | quote }}
{{- end }}
{{- if .Values.gateway.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: {{ .Values.gateway.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  gatewayClassName: {{ .Values.class.name | quote }}
  listeners:
    {{- toYaml .Values.gateway.listeners | nindent 4 }}
{{- end }}
