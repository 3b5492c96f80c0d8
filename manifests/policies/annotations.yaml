# Warns of a boatyard.dev/ annotation that does nothing. A Cluster's are checked by the controller.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: annotations.boatyard.dev
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [boatyard.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [hosts, quotaautoscalers, warmpools]
  variables:
    - name: ignored
      expression: >-
        object.metadata.?annotations.orValue({}).filter(key, key.startsWith('boatyard.dev/')
        && !(object.kind == 'Host' && key == 'boatyard.dev/lost'
        && object.metadata.annotations[key].trim().lowerAscii() in ['true', 'false']))
  validations:
    - expression: size(variables.ignored) == 0
      messageExpression: >-
        variables.ignored[0] + ' does nothing on this ' + object.kind
        + '. A Host takes boatyard.dev/lost, as "true" or "false". The other annotations are for Clusters.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: annotations.boatyard.dev
spec:
  policyName: annotations.boatyard.dev
  validationActions: [Warn]
