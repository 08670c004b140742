{{- /* What the values schema cannot say well. It fails before anything is installed. */}}
{{- with .Values.class.config }}
  {{- $crd := $.Files.Get "crds/tunnelgate.yaml" | splitList "\n---\n" | first | fromYaml }}
  {{- $schema := (first $crd.spec.versions).schema.openAPIV3Schema.properties.spec }}
  {{- include "tunnelgate.checkFields" (dict "path" "class.config" "value" . "schema" $schema) }}
  {{- if eq (empty $.Values.apiToken) (empty (.cloudflareCredentialsSecretRef).name) }}
    {{- fail "set exactly one of apiToken and class.config.cloudflareCredentialsSecretRef.name" }}
  {{- end }}
  {{- if eq (empty .tunnelID) (empty (.provision).namePrefix) }}
    {{- fail "set exactly one of class.config.tunnelID and class.config.provision.namePrefix" }}
  {{- end }}
{{- end }}

{{- if and .Values.apiToken (not .Values.class.config) }}
  {{- fail "apiToken needs a class; set class.config.provision.namePrefix or class.config.tunnelID" }}
{{- end }}

{{- if and (.Values.ingressClass).enabled (not .Values.ingressClass.gatewayName) (not .Values.gateway.enabled) }}
  {{- fail "ingressClass needs a Gateway; set ingressClass.gatewayName or gateway.enabled" }}
{{- end }}

{{- if and .Values.exposeServices.enabled (not .Values.exposeServices.gatewayName) (not .Values.gateway.enabled) }}
  {{- fail "exposeServices needs a Gateway; set exposeServices.gatewayName or gateway.enabled" }}
{{- end }}

{{- range .Values.env }}
  {{- if regexMatch "^CF_(CONTROLLER_NAME|NAMESPACE|LEADER_ELECT.*|DEFAULT_.*|(METRICS|HEALTH)_ADDR)$" .name }}
    {{- fail (printf "env may not set %s: the chart sets it, to suit its roles and probes" .name) }}
  {{- end }}
{{- end }}
