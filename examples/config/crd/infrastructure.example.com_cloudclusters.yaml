---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: cloudclusters.infrastructure.example.com
spec:
  group: infrastructure.example.com
  names:
    kind: CloudCluster
    listKind: CloudClusterList
    plural: cloudclusters
    singular: cloudcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Deleting")].reason
      name: Deleting
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CloudCluster is the network of a cluster. It has Cluster API's
          legacy conditions.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CloudClusterSpec is the desired state.
            properties:
              credentialsSecret:
                description: CredentialsSecret names a Secret in the same namespace.
                type: string
              nodeSubnets:
                description: NodeSubnets names the subnets for nodes, beside the one
                  that each zone has.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
            required:
            - credentialsSecret
            type: object
          status:
            description: CloudClusterStatus is the observed state.
            properties:
              conditions:
                description: Conditions provide observations of the operational state
                  of a Cluster API resource.
                items:
                  description: Condition defines an observation of a Cluster API resource
                    operational state.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed. If that is not known, then using the time when
                        the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This field may be empty.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: |-
                        reason is the reason for the condition's last transition in CamelCase.
                        The specific API may choose whether or not this field is considered a guaranteed API.
                        This field may be empty.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: |-
                        severity provides an explicit classification of Reason code, so the users or machines can immediately
                        understand the current situation and act accordingly.
                        The Severity field MUST be set only when Status=False.
                      maxLength: 32
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: |-
                        type of condition in CamelCase or in foo.example.com/CamelCase.
                        Many .condition.type values are consistent across resources like Available, but because arbitrary conditions
                        can be useful (see .node.status.conditions), the ability to deconflict is important.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              deleteOperation:
                description: DeleteOperation is the ID of the load balancer's delete,
                  while that runs.
                type: string
              publicIPs:
                description: PublicIPs has the IDs of the pool of public IPs.
                items:
                  type: string
                type: array
              resources:
                additionalProperties:
                  type: string
                description: Resources has the ID of each resource but the public
                  IPs, by kind and role.
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
