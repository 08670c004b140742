{{- /*
An install takes the CRDs from crds/, the one place where Helm waits for them before it makes the class's config.
Helm never upgrades that folder, so a CRD that is out of date is applied by a hook. That takes server-side apply
(Helm 4) and a schema that is Helm's alone. Failing those, the upgrade stops before it has changed anything.
*/}}
{{- if .Values.crds.upgrade }}
{{- range .Files.Get "crds/tunnelgate.yaml" | splitList "\n---\n" }}
  {{- $crd := fromYaml . }}
  {{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
  {{- if and (or $live $.Release.IsUpgrade) (ne (toJson ($live.spec).versions) (toJson $crd.spec.versions)) }}
    {{- $canApply := semverCompare ">=4.0.0-0" $.Capabilities.HelmVersion.Version }}
    {{- range ($live.metadata).managedFields }}
      {{- if hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions" }}
        {{- $canApply = and $canApply (eq .manager "helm") (eq .operation "Apply") }}
      {{- end }}
    {{- end }}
    {{- if and $live (not $canApply) }}
      {{- $cure := "helm show crds <chart> | kubectl apply --server-side --force-conflicts --field-manager helm -f -" }}
      {{- fail (printf "the CRD %s is not this chart's version, and Helm cannot replace it; run `%s` and try again, or set crds.upgrade=false" $crd.metadata.name $cure) }}
    {{- end }}
    {{- /* The default policy deletes a hook's object before making it. */}}
    {{- $_ := set $crd.metadata "annotations" (dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "never") }}
---
{{ toYaml $crd }}
  {{- end }}
{{- end }}
{{- end }}
