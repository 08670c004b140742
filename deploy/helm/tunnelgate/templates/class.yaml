{{- /*
The classes, the token and the Gateway outlive the release. Deleted along with the daemon, they would race it: the tunnel
might or might not be deleted, and `helm uninstall --wait` would hang on their finalizers.
*/}}
{{- with deepCopy .Values.class.config }}
{{- if $.Values.apiToken }}
{{- $secret := printf "%s-token" (include "tunnelgate.name" $) }}
{{- $_ := set . "cloudflareCredentialsSecretRef" (dict "name" $secret "namespace" $.Release.Namespace) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  api-token: {{ $.Values.apiToken | b64enc | quote }}
---
{{- end }}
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
{{- if (.Values.ingressClass).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ .Values.ingressClass.name | default "cloudflare" | quote }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    ingressclass.kubernetes.io/is-default-class: {{ .Values.ingressClass.default | default false | quote }}
spec:
  controller: {{ .Values.controllerName | quote }}
  parameters:
    apiGroup: gateway.networking.k8s.io
    kind: Gateway
    scope: Namespace
    namespace: {{ .Values.ingressClass.gatewayNamespace | default .Release.Namespace | quote }}
    name: {{ .Values.ingressClass.gatewayName | default .Values.gateway.name | quote }}
{{- end }}
