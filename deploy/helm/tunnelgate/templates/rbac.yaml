{{- $name := include "tunnelgate.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tunnelgate.metadata" . | nindent 2 }}
  annotations:
    # The Job that removes finalizers runs as this account after an uninstall. It is left with no rights.
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, gateways, listenersets, httproutes, grpcroutes, referencegrants, backendtlspolicies]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources:
      [gatewayclasses/status, gateways/status, listenersets/status, httproutes/status, grpcroutes/status, backendtlspolicies/status]
    verbs: [patch]
  # For finalizers.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, gateways]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses/status]
    verbs: [patch]
  - apiGroups: [tunnelgate.dev]
    resources: [gatewayclassconfigs, originsettings, accesspolicies, trafficpolicies, privateroutes]
    verbs: [list, watch]
  - apiGroups: [tunnelgate.dev]
    resources: [gatewayclassconfigs/status, accesspolicies/status, trafficpolicies/status, privateroutes/status]
    verbs: [patch]
  # A route that one of these guards stays closed here.
  - apiGroups: [gateway.envoyproxy.io]
    resources: [securitypolicies]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [list, watch]
  # For sticky sessions.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # For the CA bundles that BackendTLSPolicies name, and an Ingress's custom headers.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  # A class or a listener may name a Secret in any namespace.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  {{- if .Values.exposeServices.enabled }}
  - apiGroups: [""]
    resources: [services]
    verbs: [patch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, referencegrants]
    verbs: [create, patch, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
{{ include "tunnelgate.subjects" . }}
{{- range $namespace := include "tunnelgate.connectorNamespaces" . | splitList " " }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, patch, delete]
  # So that the proxy may read its table. Without `escalate` and `bind`, the daemon can grant only what it has.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [create, patch, delete]
  {{- if eq $namespace $.Release.Namespace }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "tunnelgate.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{ include "tunnelgate.subjects" $ }}
{{- end }}
