package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FloatingIPPool serves IPAddressClaims with floating IPs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Deleting",type=string,JSONPath=`.status.conditions[?(@.type=="Deleting")].reason`
type FloatingIPPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   FloatingIPPoolSpec   `json:"spec,omitempty"`
	Status FloatingIPPoolStatus `json:"status,omitempty"`
}

// FloatingIPPoolSpec is the desired state.
type FloatingIPPoolSpec struct {
	// Addresses are the IPs that the pool may hand out.
	Addresses []string `json:"addresses,omitempty"`
}

// FloatingIPPoolStatus is the observed state.
type FloatingIPPoolStatus struct {
	// Used counts the IPs that are taken, and Paused those of them that may not be touched.
	Used   int `json:"used,omitempty"`
	Paused int `json:"paused,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FloatingIPPoolList is a list of FloatingIPPool.
//
// +kubebuilder:object:root=true
type FloatingIPPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []FloatingIPPool `json:"items"`
}
