# Refuses to delete an object that has the label deletion-protection, whatever its value.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: safedelete-protect-objects
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: deletion-protection, operator: Exists}
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [DELETE]}
    excludeResourceRules:
      - {apiGroups: [apiextensions.k8s.io], apiVersions: ["*"], resources: [customresourcedefinitions], operations: [DELETE]}
  matchConditions:
    # clusterctl move deletes an object once its copy exists, and sets this annotation first.
    - name: not-moving
      expression: '!oldObject.metadata.?annotations["clusterctl.cluster.x-k8s.io/delete-for-move"].hasValue()'
    # A deletion cannot be taken back, and a Pod needs a second request to end one.
    - name: not-deleting-already
      expression: '!has(oldObject.metadata.deletionTimestamp)'
  validations:
    - expression: "false"
      reason: Forbidden
      messageExpression: >-
        "the label deletion-protection protects this object, whatever its value. To lift that: kubectl label " +
        request.resource.resource + (request.resource.group == "" ? "" : "." + request.resource.group) +
        (oldObject.metadata.name.matches("^[a-z0-9.:-]+$") ? " " + oldObject.metadata.name : " NAME") +
        (has(oldObject.metadata.namespace) ? " -n " + oldObject.metadata.namespace : "") + " deletion-protection-"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: safedelete-protect-objects
spec:
  policyName: safedelete-protect-objects
  validationActions: [Deny]
