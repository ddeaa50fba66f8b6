# Refuses to delete a CRD that has the label deletion-protection, whatever its value.
# The deletion of a CRD removes its objects with no admission, so their own labels do not protect them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: safedelete-protect-crds
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: deletion-protection, operator: Exists}
    resourceRules:
      - {apiGroups: [apiextensions.k8s.io], apiVersions: ["*"], resources: [customresourcedefinitions], operations: [DELETE]}
  validations:
    - expression: "false"
      reason: Forbidden
      messageExpression: >-
        "the label deletion-protection protects this CRD, whatever its value: deleting a CRD deletes all its objects. " +
        "To lift that: kubectl label crd " + oldObject.metadata.name + " deletion-protection-"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: safedelete-protect-crds
spec:
  policyName: safedelete-protect-crds
  validationActions: [Deny]
