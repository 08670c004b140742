{{- /* What the values schema cannot say well. It fails before anything is installed. */}}
{{- with .Values.class.config }}
  {{- $crd := $.Files.Get "crds/tunnelgate.yaml" | splitList "\n---\n" | first | fromYaml }}
  {{- $fields := (first $crd.spec.versions).schema.openAPIV3Schema.properties.spec.properties }}
  {{- range $field, $_ := . }}
    {{- if not (hasKey $fields $field) }}
      {{- fail (printf "class.config.%s is unknown; use %s" $field (keys $fields | sortAlpha | join ", ")) }}
    {{- end }}
  {{- end }}
  {{- if not (.cloudflareCredentialsSecretRef).name }}
    {{- fail "set class.config.cloudflareCredentialsSecretRef.name to the Secret that holds the API token" }}
  {{- end }}
  {{- if eq (empty .tunnelID) (empty (.provision).namePrefix) }}
    {{- fail "set exactly one of class.config.tunnelID and class.config.provision.namePrefix" }}
  {{- end }}
{{- end }}

{{- if and .Values.exposeServices.enabled (not .Values.exposeServices.gatewayName) (not .Values.gateway.enabled) }}
  {{- fail "exposeServices needs a Gateway; set exposeServices.gatewayName or gateway.enabled" }}
{{- end }}

{{- range .Values.env }}
  {{- if regexMatch "^CF_(CONTROLLER_NAME|NAMESPACE|LEADER_ELECT.*|DEFAULT_.*|(METRICS|HEALTH)_ADDR)$" .name }}
    {{- fail (printf "env may not set %s: the chart sets it, to suit its roles and probes" .name) }}
  {{- end }}
{{- end }}
