package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MetalMachine is a leased machine with a static IP.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Deleting",type=string,JSONPath=`.status.conditions[?(@.type=="Deleting")].reason`
type MetalMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MetalMachineSpec   `json:"spec,omitempty"`
	Status MetalMachineStatus `json:"status,omitempty"`
}

// MetalMachineSpec is the desired state.
type MetalMachineSpec struct {
	// Image is the operating system to deploy.
	Image string `json:"image,omitempty"`
}

// MetalMachineStatus is the observed state.
type MetalMachineStatus struct {
	// SystemID and IPID name what is leased, until it has been released.
	SystemID string `json:"systemID,omitempty"`
	IPID     string `json:"ipID,omitempty"`
	// FailedGeneration is the generation whose deploy was refused.
	FailedGeneration int64 `json:"failedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MetalMachineList is a list of MetalMachine.
//
// +kubebuilder:object:root=true
type MetalMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MetalMachine `json:"items"`
}
