{{- /* Runs `tunnelgate release` after an uninstall, with rights that last only as long as it does. */}}
{{- $name := printf "%s-release" (include "tunnelgate.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, gateways]
    verbs: [list, get, patch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [list{{ if .Values.exposeServices.enabled }}, get, patch{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
{{ include "tunnelgate.subjects" . }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tunnelgate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  # Within Helm's default timeout, so that Helm sees a failure and takes the rights away.
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- $own := set (include "tunnelgate.labels" . | fromYaml) "app.kubernetes.io/component" "release" }}
        {{- merge $own .Values.podLabels | toYaml | nindent 8 }}
    spec:
      {{- include "tunnelgate.pod" . | nindent 6 }}
      restartPolicy: Never
      affinity:
        {{- with .Values.affinity.nodeAffinity }}
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        # A daemon would put the finalizers back. All Linux nodes form one domain, so this pod waits for the last to go.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/os
              labelSelector:
                matchLabels:
                  {{- include "tunnelgate.selector" . | nindent 18 }}
      containers:
        - name: release
          {{- include "tunnelgate.container" . | nindent 10 }}
          args: [release]
          env:
            - name: CF_CONTROLLER_NAME
              value: {{ .Values.controllerName | quote }}
            {{- range .Values.env }}
            {{- if eq .name "CF_GATEWAY_CLASS_NAME" }}
            {{- list . | toYaml | nindent 12 }}
            {{- end }}
            {{- end }}
