# Warns a person who removes one of safedelete's finalizers from an object that is being deleted. The removal takes effect.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: safedelete-warn-on-finalizer-removal
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [UPDATE]}
  matchConditions:
    # clusterctl move has replaced the annotations by the time it removes the finalizers.
    - name: held-by-safedelete
      expression: 'has(oldObject.metadata.deletionTimestamp) && oldObject.metadata.?annotations["safedelete/record"].hasValue()'
    # A controller has a service account. So may a person, but kubectl names itself.
    - name: by-a-person
      expression: '!request.userInfo.username.startsWith("system:") || request.?options.?fieldManager.orValue("").startsWith("kubectl")'
  variables:
    # The record has a part under the name of each finalizer that the library keeps.
    - name: removed
      expression: >-
        oldObject.metadata.?finalizers.orValue([]).filter(name,
          !(name in object.metadata.?finalizers.orValue([])) &&
          oldObject.metadata.annotations["safedelete/record"].contains('"' + name + '":{'))
  validations:
    - expression: size(variables.removed) == 0
      messageExpression: >-
        "removing the finalizer " + variables.removed[0] + " skips the cleanup, so this object's cloud resources may stay and be billed. " +
        "To give up on a deletion with a record of what is left, annotate the object with safedelete/abandon=all instead"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: safedelete-warn-on-finalizer-removal
spec:
  policyName: safedelete-warn-on-finalizer-removal
  validationActions: [Warn]
