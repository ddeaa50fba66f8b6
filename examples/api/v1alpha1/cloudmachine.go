package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CloudMachine is a server behind a load balancer: the infrastructure of a Machine.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Deleting",type=string,JSONPath=`.status.conditions[?(@.type=="Deleting")].reason`
type CloudMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   CloudMachineSpec   `json:"spec,omitempty"`
	Status CloudMachineStatus `json:"status,omitempty"`
}

// CloudMachineSpec is the desired state.
type CloudMachineSpec struct {
	// CredentialsSecret names a Secret whose "project" and "key" open the cloud.
	CredentialsSecret string `json:"credentialsSecret"`
	// ProviderID is set once the server exists. Unlike the status, it survives a move.
	ProviderID string `json:"providerID,omitempty"`
}

// CloudMachineStatus is the observed state.
type CloudMachineStatus struct {
	// ServerID is the cloud's ID of the server.
	ServerID string `json:"serverID,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// CloudMachineList is a list of CloudMachine.
//
// +kubebuilder:object:root=true
type CloudMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CloudMachine `json:"items"`
}
