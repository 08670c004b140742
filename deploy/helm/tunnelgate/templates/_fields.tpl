{{/* Fails unless .value fits .schema, which is a CRD's. The API server would drop an unknown field in silence. */}}
{{- define "tunnelgate.checkFields" -}}
{{- $kinds := dict "object" (list "map") "array" (list "slice") "string" (list "string") "boolean" (list "bool") "integer" (list "int" "int64" "float64") }}
{{- $path := .path }}
{{- $schema := .schema }}
{{- if kindIs "invalid" .value }}
{{- else if and (hasKey $kinds (toString $schema.type)) (not (has (kindOf .value) (get $kinds $schema.type))) }}
  {{- fail (printf "%s must be of type %s" $path $schema.type) }}
{{- else if and $schema.enum (not (has .value $schema.enum)) }}
  {{- fail (printf "%s is %v; use %s" $path .value (compact $schema.enum | join ", ")) }}
{{- else if $schema.properties }}
  {{- range $field, $value := .value }}
    {{- if not (hasKey $schema.properties $field) }}
      {{- fail (printf "%s.%s is unknown; use %s" $path $field (keys $schema.properties | sortAlpha | join ", ")) }}
    {{- end }}
    {{- include "tunnelgate.checkFields" (dict "path" (printf "%s.%s" $path $field) "value" $value "schema" (get $schema.properties $field)) }}
  {{- end }}
{{- else if $schema.items }}
  {{- range $index, $item := .value }}
    {{- include "tunnelgate.checkFields" (dict "path" (printf "%s[%d]" $path $index) "value" $item "schema" $schema.items) }}
  {{- end }}
{{- end }}
{{- end }}
