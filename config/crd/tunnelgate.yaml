apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewayclassconfigs.tunnelgate.dev
spec:
  group: tunnelgate.dev
  names:
    categories:
    - gateway-api
    kind: GatewayClassConfig
    plural: gatewayclassconfigs
    singular: gatewayclassconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tunnelID
      name: Tunnel
      type: string
    - jsonPath: .spec.provision.namePrefix
      name: Prefix
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GatewayClassConfig connects a GatewayClass to Cloudflare Tunnel.
        properties:
          spec:
            description: >-
              The tunnel, credentials and policy of a GatewayClass. Edits reach existing
              Gateways.
            properties:
              access:
                description: Cloudflare Access applications, for AccessPolicies.
                properties:
                  enabled:
                    description: >-
                      Let AccessPolicies make applications in the account. Off by default, which
                      makes their targets answer 503.
                    type: boolean
                type: object
              accountId:
                description: >-
                  The Cloudflare account. By default the Secret's `account-id`, else the token's
                  only account.
                nullable: true
                pattern: ^[0-9a-fA-F]{32}$
                type: string
              adopt:
                description: Replace the rules that the tunnel has today, even if hostnames are lost.
                type: boolean
              allowExternalName:
                description: >-
                  Allow ExternalName Services as backends. They let a route's author reach any
                  address that the connector can.
                type: boolean
              cloudflareCredentialsSecretRef:
                description: The Secret with the Cloudflare API token, under the key `api-token` by default.
                properties:
                  key:
                    description: The key within the Secret.
                    nullable: true
                    type: string
                  name:
                    description: The Secret's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The Secret's namespace. The controller's own by default.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              cloudflared:
                description: The cloudflared Deployment that is run for each tunnel.
                properties:
                  affinity:
                    description: The pods' affinity.
                    nullable: true
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node matches the corresponding matchExpressions; the node(s)
                              with the highest sum are the most preferred.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to an update), the system may or may not try to eventually evict the pod from
                              its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                items:
                                  description: >-
                                    A null or empty node selector term matches no objects. The requirements of them
                                    are ANDed. The TopologySelectorTerm type implements a subset of the
                                    NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: >-
                          Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                          node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node has pods which matches the corresponding podAffinityTerm;
                              the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to a pod label update), the system may or may not try to eventually evict the
                              pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: >-
                          Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                          the same node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions. The node that is most preferred is the one with
                              the greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                              etc.), compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding
                              podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                              requirements specified by this field cease to be met at some point during pod
                              execution (e.g. due to a pod label update), the system may or may not try to eventually
                              evict the pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                              satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  enabled:
                    description: Whether to run the connector. True by default.
                    nullable: true
                    type: boolean
                  env:
                    description: More variables for cloudflared, such as `TUNNEL_LOGLEVEL`.
                    items:
                      description: EnvVar represents an environment variable present in a Container.
                      properties:
                        name:
                          description: Name of the environment variable. Must be a C_IDENTIFIER.
                          type: string
                        value:
                          description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                          type: string
                        valueFrom:
                          description: >-
                            Source for the environment variable's value. Cannot be used if value is not
                            empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: The key to select.
                                  type: string
                                name:
                                  description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                              properties:
                                containerName:
                                  description: "Container name: required for volumes, optional for env vars"
                                  type: string
                                divisor:
                                  description: Specifies the output format of the exposed resources, defaults to "1"
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: "Required: resource to select"
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must be a valid secret key.
                                  type: string
                                name:
                                  description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  image:
                    description: The image. A pinned release of `cloudflare/cloudflared` by default.
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: Secrets for pulling the image, in the connector's namespace.
                    items:
                      description: >-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  namespace:
                    description: Where the connector runs. The controller's own namespace by default.
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The pods' node selector.
                    nullable: true
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the pods.
                    nullable: true
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: More labels for the pods.
                    nullable: true
                    type: object
                  priorityClassName:
                    description: The pods' priority class.
                    nullable: true
                    type: string
                  protocol:
                    description: >-
                      The transport to Cloudflare. By default `http2` while a route carries gRPC,
                      else `auto`.
                    enum:
                    - auto
                    - quic
                    - http2
                    - null
                    nullable: true
                    type: string
                  replicas:
                    description: >-
                      The number of pods to enforce. Without it there are 2, which may be scaled.
                      Cloudflare allows a tunnel 25, a rollout's extra pod included.
                    format: int32
                    maximum: 24.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  resources:
                    description: The container's resources.
                    nullable: true
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                          This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: >-
                                Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                where this field is used. It makes that resource available inside a container.
                              type: string
                            request:
                              description: >-
                                Request is the name chosen for a request in the referenced claim. If empty,
                                everything from the claim is made available, otherwise only the result of this
                                request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                    type: object
                  tolerations:
                    description: The pods' tolerations.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    nullable: true
                    type: array
                type: object
              dns:
                description: DNS records for the routes' hostnames.
                properties:
                  enabled:
                    description: >-
                      Keep a proxied CNAME for each hostname. Off by default, which leaves DNS to
                      external-dns.
                    type: boolean
                  failover:
                    description: >-
                      Share hostnames with other clusters that have this too, each on a tunnel of its
                      own.
                    nullable: true
                    properties:
                      after:
                        description: >-
                          How long a tunnel must be down, or up again, before records move. From `1s` to
                          `24h`, and `30s` by default.
                        nullable: true
                        type: string
                      priority:
                        description: The cluster with the lower number is preferred.
                        format: int32
                        maximum: 65535.0
                        minimum: 0.0
                        type: integer
                    required:
                    - priority
                    type: object
                  takeOver:
                    description: >-
                      Replace someone else's A, AAAA or CNAME records for these hostnames, which may
                      be wildcards, once a route serves them.
                    items:
                      pattern: ^(\*|(\*\.)?[a-z0-9_]([-a-z0-9_.]*[a-z0-9])?)$
                      type: string
                    type: array
                  zones:
                    description: Touch only these zones. All of the account's, if absent or empty.
                    items:
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    type: array
                type: object
              exclusiveHostnames:
                description: >-
                  A hostname belongs to the first namespace that serves it, and other namespaces'
                  routes lose it.
                type: boolean
              gatewayNamespaces:
                description: The namespaces where the class's Gateways may be. Anywhere, if absent or empty.
                items:
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  type: string
                type: array
              originRequest:
                description: Defaults for every rule that has an origin.
                properties:
                  access:
                    description: >-
                      Have the connector check each request's Cloudflare Access token. A rule cannot
                      weaken what its class requires.
                    nullable: true
                    properties:
                      audTag:
                        description: |-
                          The audience tags of the Access applications to admit. An empty list admits nobody.
                          At most 64, of at most 128 characters each.
                        items:
                          type: string
                        type: array
                      required:
                        description: >-
                          Refuse requests that carry no valid token. Left out, it means true. With an
                          `audTag` it is always true.
                        nullable: true
                        type: boolean
                      teamName:
                        description: "The team: the first label of `<team>.cloudflareaccess.com`."
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: teamName is needed unless required is false
                      rule: >-
                        (has(self.required) && !self.required) || (has(self.teamName) && self.teamName
                        != '')
                  connectTimeout:
                    description: >-
                      Time allowed for the TCP connection, in whole seconds, such as `10s` or `1m`.
                      cloudflared's default is 30s.
                    nullable: true
                    pattern: ^([0-9]{1,6}[hms]){1,3}$
                    type: string
                  disableChunkedEncoding:
                    description: Do not use chunked transfer encoding.
                    nullable: true
                    type: boolean
                  http2Origin:
                    description: Offer HTTP/2 to a backend that speaks TLS.
                    nullable: true
                    type: boolean
                  httpHostHeader:
                    description: The Host header to send in place of the visitor's.
                    nullable: true
                    type: string
                  keepAliveConnections:
                    description: How many idle connections are kept. cloudflared's default is 100.
                    format: int32
                    nullable: true
                    type: integer
                  keepAliveTimeout:
                    description: How long an idle connection is kept. cloudflared's default is 90s.
                    nullable: true
                    pattern: ^([0-9]{1,6}[hms]){1,3}$
                    type: string
                  matchSNItoHost:
                    description: Use the request's Host as SNI.
                    nullable: true
                    type: boolean
                  noHappyEyeballs:
                    description: Do not fall back between IPv6 and IPv4.
                    nullable: true
                    type: boolean
                  noTLSVerify:
                    description: Accept any certificate from the backend.
                    nullable: true
                    type: boolean
                  originServerName:
                    description: The name to send as SNI and to expect in the backend's certificate.
                    nullable: true
                    type: string
                  tcpKeepAlive:
                    description: Interval of TCP keep-alive packets. cloudflared's default is 30s.
                    nullable: true
                    pattern: ^([0-9]{1,6}[hms]){1,3}$
                    type: string
                  tlsTimeout:
                    description: Time allowed for the TLS handshake. cloudflared's default is 10s.
                    nullable: true
                    pattern: ^([0-9]{1,6}[hms]){1,3}$
                    type: string
                type: object
              paused:
                description: >-
                  Write nothing to Cloudflare, leave the connector as it is, and let a deleted
                  Gateway go at once.
                type: boolean
              privateNetwork:
                description: What PrivateRoutes may open to the account's devices.
                properties:
                  cidrs:
                    description: Every address that is routed must lie within one of these ranges.
                    items:
                      type: string
                    type: array
                  enabled:
                    description: Serve PrivateRoutes. Off by default.
                    type: boolean
                  hostnames:
                    description: A route's `hostname` must match one of these, which may be wildcards.
                    items:
                      pattern: ^(\*|(\*\.)?[a-z0-9_]([-a-z0-9_.]*[a-z0-9])?)$
                      type: string
                    type: array
                  virtualNetwork:
                    description: >-
                      The name or id of the virtual network for the addresses. The account's default
                      one by default.
                    minLength: 1
                    nullable: true
                    type: string
                type: object
              provision:
                description: Create a tunnel for each Gateway. Set this or `tunnelID`.
                nullable: true
                properties:
                  deletionPolicy:
                    description: What becomes of a tunnel when its Gateway is deleted. `Delete` by default.
                    enum:
                    - Delete
                    - Retain
                    - null
                    nullable: true
                    type: string
                  namePrefix:
                    description: |-
                      Tunnels are named `<prefix>.<namespace>.<name>`, and a tunnel so named counts as ours. Use a prefix that is
                      unique to this cluster.
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                required:
                - namePrefix
                type: object
              proxy:
                description: The proxy beside cloudflared, which serves what cloudflared cannot.
                properties:
                  accessLog:
                    description: Log each request as JSON, without its query, cookies or credentials.
                    type: boolean
                  image:
                    description: The image. `CF_PROXY_IMAGE` by default.
                    nullable: true
                    type: string
                  mode:
                    description: "`Auto`, the default, and `Always` send every request through it. `Never` makes each route one of cloudflared's own rules, and refuses what needs more."
                    enum:
                    - Auto
                    - Always
                    - Never
                    - null
                    nullable: true
                    type: string
                  resources:
                    description: The container's resources.
                    nullable: true
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                          This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: >-
                                Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                where this field is used. It makes that resource available inside a container.
                              type: string
                            request:
                              description: >-
                                Request is the name chosen for a request in the referenced claim. If empty,
                                everything from the claim is made available, otherwise only the result of this
                                request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                            The serialization format is:

                            ``` <quantity>        ::= <signedNumber><suffix>

                            	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                            <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                            	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                            <decimalSI>       ::= m | "" | k | M | G | T | P | E

                            	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                            <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                            No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                            When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                            Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                            - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                            The sign will be omitted unless the number is negative.

                            Examples:

                            - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                            Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                            Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                            This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                          x-kubernetes-int-or-string: true
                        description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                        type: object
                    type: object
                type: object
              tunnelID:
                description: An existing tunnel, which the class's Gateways share. Set this or `provision`.
                nullable: true
                pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                type: string
              tunnelTokenSecretRef:
                description: |-
                  The Secret with the connector's token, under the key `tunnel-token` by default. Without it the token comes
                  from the API.
                nullable: true
                properties:
                  key:
                    description: The key within the Secret.
                    nullable: true
                    type: string
                  name:
                    description: The Secret's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The Secret's namespace. The controller's own by default.
                    nullable: true
                    type: string
                required:
                - name
                type: object
              unmanagedHostnames:
                description: |-
                  The tunnel's rules for exactly these hostnames are someone else's, and are kept. `*` stands for the rules that
                  have no hostname, the last one included.
                items:
                  pattern: ^(\*|(\*\.)?[a-z0-9_]([-a-z0-9_.]*[a-z0-9])?)$
                  type: string
                type: array
            required:
            - cloudflareCredentialsSecretRef
            type: object
            x-kubernetes-validations:
            - message: set exactly one of tunnelID and provision
              rule: has(self.tunnelID) != has(self.provision)
          status:
            description: What the controller makes of this object.
            nullable: true
            properties:
              conditions:
                description: "`SecretsResolved`, and `Valid`, which is False whenever the first is."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        required:
        - spec
        title: GatewayClassConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: originsettings.tunnelgate.dev
spec:
  group: tunnelgate.dev
  names:
    categories:
    - gateway-api
    kind: OriginSettings
    plural: originsettings
    singular: originsettings
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.scheme
      name: Scheme
      type: string
    - jsonPath: .spec.access.required
      name: Access
      type: boolean
    - jsonPath: .spec.access.teamName
      name: Team
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OriginSettings tunes how cloudflared connects to the backends of a route's rule.
        properties:
          spec:
            description: |-
              How cloudflared connects to the backends of the route rules that name this object in an ExtensionRef filter.
              Each field overrides the class's `originRequest`.
            properties:
              access:
                description: >-
                  Have the connector check each request's Cloudflare Access token. A rule cannot
                  weaken what its class requires.
                nullable: true
                properties:
                  audTag:
                    description: |-
                      The audience tags of the Access applications to admit. An empty list admits nobody.
                      At most 64, of at most 128 characters each.
                    items:
                      type: string
                    type: array
                  required:
                    description: >-
                      Refuse requests that carry no valid token. Left out, it means true. With an
                      `audTag` it is always true.
                    nullable: true
                    type: boolean
                  teamName:
                    description: "The team: the first label of `<team>.cloudflareaccess.com`."
                    type: string
                type: object
                x-kubernetes-validations:
                - message: teamName is needed unless required is false
                  rule: >-
                    (has(self.required) && !self.required) || (has(self.teamName) && self.teamName
                    != '')
              connectTimeout:
                description: >-
                  Time allowed for the TCP connection, in whole seconds, such as `10s` or `1m`.
                  cloudflared's default is 30s.
                nullable: true
                pattern: ^([0-9]{1,6}[hms]){1,3}$
                type: string
              disableChunkedEncoding:
                description: Do not use chunked transfer encoding.
                nullable: true
                type: boolean
              http2Origin:
                description: Offer HTTP/2 to a backend that speaks TLS.
                nullable: true
                type: boolean
              httpHostHeader:
                description: The Host header to send in place of the visitor's.
                nullable: true
                type: string
              keepAliveConnections:
                description: How many idle connections are kept. cloudflared's default is 100.
                format: int32
                nullable: true
                type: integer
              keepAliveTimeout:
                description: How long an idle connection is kept. cloudflared's default is 90s.
                nullable: true
                pattern: ^([0-9]{1,6}[hms]){1,3}$
                type: string
              matchSNItoHost:
                description: Use the request's Host as SNI.
                nullable: true
                type: boolean
              noHappyEyeballs:
                description: Do not fall back between IPv6 and IPv4.
                nullable: true
                type: boolean
              noTLSVerify:
                description: Accept any certificate from the backend.
                nullable: true
                type: boolean
              originServerName:
                description: The name to send as SNI and to expect in the backend's certificate.
                nullable: true
                type: string
              scheme:
                description: |-
                  What the backend speaks. By default `http` or `https`, going by the Service's port and appProtocol. The others take a
                  whole hostname, and need cloudflared on the client.
                enum:
                - http
                - https
                - ssh
                - tcp
                - rdp
                - smb
                - null
                nullable: true
                type: string
              tcpKeepAlive:
                description: Interval of TCP keep-alive packets. cloudflared's default is 30s.
                nullable: true
                pattern: ^([0-9]{1,6}[hms]){1,3}$
                type: string
              tlsTimeout:
                description: Time allowed for the TLS handshake. cloudflared's default is 10s.
                nullable: true
                pattern: ^([0-9]{1,6}[hms]){1,3}$
                type: string
            type: object
        required:
        - spec
        title: OriginSettings
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: Direct
  name: accesspolicies.tunnelgate.dev
spec:
  group: tunnelgate.dev
  names:
    categories:
    - gateway-api
    kind: AccessPolicy
    plural: accesspolicies
    singular: accesspolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRefs[0].name
      name: Target
      type: string
    - jsonPath: .spec.public
      name: Public
      type: boolean
    - jsonPath: .status.ancestors[0].conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.ancestors[0].conditions[?(@.type=="Programmed")].status
      name: Programmed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessPolicy puts Cloudflare Access in front of routes.
        properties:
          spec:
            description: |-
              Who may enter. Until Cloudflare has an application for a target, and whenever this policy is not valid, the target
              answers 503.
            properties:
              allow:
                description: Whoever matches any entry may enter.
                minProperties: 1
                nullable: true
                properties:
                  addresses:
                    description: People who log in from these addresses or CIDR ranges.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  emailDomains:
                    description: Everyone with an address in these domains, such as `example.com`.
                    items:
                      maxLength: 254
                      pattern: ^[^@\s]+$
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  emails:
                    description: People, by their address.
                    items:
                      maxLength: 254
                      pattern: ^[^@\s]+@[^@\s]+$
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  groups:
                    description: Access groups, by name. These are Cloudflare's, not the identity provider's.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  serviceTokens:
                    description: Service tokens, by name.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                type: object
              identityProviders:
                description: The identity providers to log in with, by name. All of the account's by default.
                items:
                  maxLength: 254
                  minLength: 1
                  type: string
                maxItems: 16
                minItems: 1
                nullable: true
                type: array
              overridable:
                description: "On a Gateway, listener or ListenerSet: a policy of another namespace may replace this one."
                nullable: true
                type: boolean
              policies:
                description: >-
                  Reusable Access policies that exist already, by name. They are tried after
                  `allow`.
                items:
                  maxLength: 254
                  minLength: 1
                  type: string
                maxItems: 16
                minItems: 1
                nullable: true
                type: array
              public:
                description: "In place of the above: opens a path below a protected one to everyone, such as a webhook."
                nullable: true
                type: boolean
              require:
                description: >-
                  Whoever enters must also match one entry of each of these lists. Service tokens
                  are held only to `addresses`.
                minProperties: 1
                nullable: true
                properties:
                  addresses:
                    description: People who log in from these addresses or CIDR ranges.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  emailDomains:
                    description: Everyone with an address in these domains, such as `example.com`.
                    items:
                      maxLength: 254
                      pattern: ^[^@\s]+$
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  emails:
                    description: People, by their address.
                    items:
                      maxLength: 254
                      pattern: ^[^@\s]+@[^@\s]+$
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  groups:
                    description: Access groups, by name. These are Cloudflare's, not the identity provider's.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                  serviceTokens:
                    description: Service tokens, by name.
                    items:
                      maxLength: 254
                      minLength: 1
                      type: string
                    maxItems: 200
                    minItems: 1
                    nullable: true
                    type: array
                type: object
              sessionDuration:
                description: >-
                  How long a login lasts, such as `30m` or `12h`. 24h by default, and 730h at
                  most.
                nullable: true
                pattern: ^([0-9]{1,5}[hms]){1,3}$
                type: string
              targetRefs:
                description: >-
                  What to protect, in this namespace. A route can also name the policy, in a
                  filter or an annotation.
                items:
                  properties:
                    group:
                      description: "`gateway.networking.k8s.io`, `networking.k8s.io` for an Ingress, or `tunnelgate.dev` for a PrivateRoute."
                      maxLength: 253
                      type: string
                    kind:
                      description: "`HTTPRoute`, `GRPCRoute`, `Ingress`, `Gateway` or `ListenerSet`. For an AccessPolicy, also `PrivateRoute`."
                      enum:
                      - HTTPRoute
                      - GRPCRoute
                      - Ingress
                      - Gateway
                      - ListenerSet
                      - PrivateRoute
                      type: string
                    name:
                      description: The target's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      description: The name of one of its rules or listeners. All of them by default.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: >-
                      a route, Gateway or ListenerSet is of the group gateway.networking.k8s.io; an
                      Ingress is of networking.k8s.io and a PrivateRoute of tunnelgate.dev, and neither
                      has a sectionName
                    rule: "self.kind == 'Ingress' ? self.group == 'networking.k8s.io' && !has(self.sectionName) : self.kind == 'PrivateRoute' ? self.group == 'tunnelgate.dev' && !has(self.sectionName) : self.group == 'gateway.networking.k8s.io'"
                maxItems: 16
                minItems: 1
                type: array
            type: object
            x-kubernetes-validations:
            - message: set allow or policies, or else public
              rule: (has(self.public) && self.public) != (has(self.allow) || has(self.policies))
          status:
            description: What the controller makes of this object.
            nullable: true
            properties:
              ancestors:
                description: One entry for each Gateway of the targets, and for each target that is on none.
                items:
                  properties:
                    ancestorRef:
                      description: The Gateway, or the target.
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      - namespace
                      type: object
                    conditions:
                      description: "`Accepted` and `Programmed`."
                      items:
                        description: >-
                          Condition contains details for one aspect of the current state of this API
                          Resource.
                        properties:
                          lastTransitionTime:
                            description: >-
                              lastTransitionTime is the last time the condition transitioned from one status
                              to another. This should be when the underlying condition changed.  If that is not
                              known, then using the time when the API field changed is acceptable.
                            format: date-time
                            type: string
                          message:
                            description: >-
                              message is a human readable message indicating details about the transition.
                              This may be an empty string.
                            type: string
                          observedGeneration:
                            description: >-
                              observedGeneration represents the .metadata.generation that the condition was
                              set based upon. For instance, if .metadata.generation is currently 12, but the
                              .status.conditions[x].observedGeneration is 9, the condition is out of date with
                              respect to the current state of the instance.
                            format: int64
                            type: integer
                          reason:
                            description: >-
                              reason contains a programmatic identifier indicating the reason for the
                              condition's last transition. Producers of specific condition types may define expected
                              values and meanings for this field, and whether the values are considered a
                              guaranteed API. The value should be a CamelCase string. This field may not be empty.
                            type: string
                          status:
                            description: status of the condition, one of True, False, Unknown.
                            type: string
                          type:
                            description: type of condition in CamelCase or in foo.example.com/CamelCase.
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      type: array
                    controllerName:
                      description: The controller that wrote this entry.
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
            type: object
        required:
        - spec
        title: AccessPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    gateway.networking.k8s.io/policy: Direct
  name: trafficpolicies.tunnelgate.dev
spec:
  group: tunnelgate.dev
  names:
    categories:
    - gateway-api
    kind: TrafficPolicy
    plural: trafficpolicies
    singular: trafficpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRefs[0].name
      name: Target
      type: string
    - jsonPath: .status.ancestors[0].conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.ancestors[0].conditions[?(@.type=="Programmed")].status
      name: Programmed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TrafficPolicy puts address lists, limits and logins in front of routes.
        properties:
          spec:
            description: >-
              The checks run in the order of these fields. Whenever this policy is not valid,
              its targets answer 503.
            properties:
              addresses:
                description: Addresses or CIDR ranges. Others get 403.
                minProperties: 1
                nullable: true
                properties:
                  allow:
                    description: Only these are admitted. All by default.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                  deny:
                    description: These are refused, also where they are allowed.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                type: object
              basicAuth:
                description: Asks for a user and a password.
                nullable: true
                properties:
                  secretRef:
                    description: A Secret in this namespace, with an htpasswd file in the key `auth`.
                    properties:
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              countries:
                description: Two-letter codes, as in CF-IPCountry. Others get 403.
                minProperties: 1
                nullable: true
                properties:
                  allow:
                    description: Only these are admitted. All by default.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                  deny:
                    description: These are refused, also where they are allowed.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                type: object
              forwardAuth:
                description: Asks a login service about each request.
                nullable: true
                properties:
                  responseHeaders:
                    description: The headers of its answer that the backend gets. The visitor cannot supply them.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                  signIn:
                    description: Where its 401 sends the visitor, with their own URL added as `rd`.
                    maxLength: 2048
                    minLength: 1
                    nullable: true
                    type: string
                  url:
                    description: >-
                      A Service, a hostname of this tunnel, `$host`, or a public HTTPS address. Any
                      2xx from it admits.
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - url
                type: object
              maxBodySize:
                description: A quantity, such as `10Mi`. Past it, 413.
                nullable: true
                x-kubernetes-int-or-string: true
              rateLimit:
                description: For each client and connector pod. Past it, 429.
                nullable: true
                properties:
                  per:
                    description: A duration, such as `1s`, `1m` or `1h`.
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                  requests:
                    description: So many may also come at once.
                    format: int32
                    minimum: 1.0
                    type: integer
                required:
                - per
                - requests
                type: object
              targetRefs:
                description: >-
                  What it applies to, in this namespace. A route can also name the policy, in a
                  filter or an annotation.
                items:
                  properties:
                    group:
                      description: "`gateway.networking.k8s.io`, `networking.k8s.io` for an Ingress, or `tunnelgate.dev` for a PrivateRoute."
                      maxLength: 253
                      type: string
                    kind:
                      description: "`HTTPRoute`, `GRPCRoute`, `Ingress`, `Gateway` or `ListenerSet`. For an AccessPolicy, also `PrivateRoute`."
                      enum:
                      - HTTPRoute
                      - GRPCRoute
                      - Ingress
                      - Gateway
                      - ListenerSet
                      - PrivateRoute
                      type: string
                    name:
                      description: The target's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    sectionName:
                      description: The name of one of its rules or listeners. All of them by default.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - group
                  - kind
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: >-
                      a route, Gateway or ListenerSet is of the group gateway.networking.k8s.io; an
                      Ingress is of networking.k8s.io and a PrivateRoute of tunnelgate.dev, and neither
                      has a sectionName
                    rule: "self.kind == 'Ingress' ? self.group == 'networking.k8s.io' && !has(self.sectionName) : self.kind == 'PrivateRoute' ? self.group == 'tunnelgate.dev' && !has(self.sectionName) : self.group == 'gateway.networking.k8s.io'"
                maxItems: 16
                minItems: 1
                type: array
            type: object
          status:
            description: What the controller makes of this object.
            nullable: true
            properties:
              ancestors:
                description: One entry for each Gateway of the targets, and for each target that is on none.
                items:
                  properties:
                    ancestorRef:
                      description: The Gateway, or the target.
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      - namespace
                      type: object
                    conditions:
                      description: "`Accepted` and `Programmed`."
                      items:
                        description: >-
                          Condition contains details for one aspect of the current state of this API
                          Resource.
                        properties:
                          lastTransitionTime:
                            description: >-
                              lastTransitionTime is the last time the condition transitioned from one status
                              to another. This should be when the underlying condition changed.  If that is not
                              known, then using the time when the API field changed is acceptable.
                            format: date-time
                            type: string
                          message:
                            description: >-
                              message is a human readable message indicating details about the transition.
                              This may be an empty string.
                            type: string
                          observedGeneration:
                            description: >-
                              observedGeneration represents the .metadata.generation that the condition was
                              set based upon. For instance, if .metadata.generation is currently 12, but the
                              .status.conditions[x].observedGeneration is 9, the condition is out of date with
                              respect to the current state of the instance.
                            format: int64
                            type: integer
                          reason:
                            description: >-
                              reason contains a programmatic identifier indicating the reason for the
                              condition's last transition. Producers of specific condition types may define expected
                              values and meanings for this field, and whether the values are considered a
                              guaranteed API. The value should be a CamelCase string. This field may not be empty.
                            type: string
                          status:
                            description: status of the condition, one of True, False, Unknown.
                            type: string
                          type:
                            description: type of condition in CamelCase or in foo.example.com/CamelCase.
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      type: array
                    controllerName:
                      description: The controller that wrote this entry.
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
            type: object
        required:
        - spec
        title: TrafficPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: privateroutes.tunnelgate.dev
spec:
  group: tunnelgate.dev
  names:
    categories:
    - gateway-api
    kind: PrivateRoute
    plural: privateroutes
    singular: privateroute
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parentRef.name
      name: Gateway
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Programmed")].status
      name: Programmed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          PrivateRoute lets the account's WARP devices reach a Service, a network or a
          hostname.
        properties:
          spec:
            description: A route opens every port of its addresses, and does not pass the proxy.
            properties:
              cidr:
                description: A network. Only in the Gateway's namespace.
                maxLength: 64
                minLength: 1
                nullable: true
                type: string
              hostname:
                description: A name that the connector resolves. Only in the Gateway's namespace.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              parentRef:
                description: >-
                  The Gateway whose tunnel carries it. One of its listeners must admit this
                  namespace.
                properties:
                  name:
                    description: The Gateway's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: The Gateway's namespace. The route's own by default.
                    maxLength: 63
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - name
                type: object
              service:
                description: >-
                  A Service of this namespace that has a selector, by its cluster name and its
                  ClusterIPs.
                nullable: true
                properties:
                  name:
                    description: The Service's name.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - name
                type: object
            required:
            - parentRef
            type: object
            x-kubernetes-validations:
            - message: set exactly one of service, cidr and hostname
              rule: "[has(self.service), has(self.cidr), has(self.hostname)].exists_one(it, it)"
          status:
            description: What the controller makes of this object.
            nullable: true
            properties:
              conditions:
                description: "`Accepted` and `Programmed`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        required:
        - spec
        title: PrivateRoute
        type: object
    served: true
    storage: true
    subresources:
      status: {}
