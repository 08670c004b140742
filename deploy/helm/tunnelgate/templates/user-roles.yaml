{{- /* Whoever has `view`, `edit` or `admin` in a namespace gets the same of our namespaced kinds. */}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tunnelgate.name" $ }}-{{ $role }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [tunnelgate.dev]
    resources: [originsettings, accesspolicies, trafficpolicies, privateroutes]
    verbs: [{{ $verbs }}]
{{- end }}
