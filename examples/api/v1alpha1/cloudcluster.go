package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // This kind shows the legacy conditions.
)

// CloudCluster is the network of a cluster. It has Cluster API's legacy conditions.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Deleting",type=string,JSONPath=`.status.conditions[?(@.type=="Deleting")].reason`
type CloudCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   CloudClusterSpec   `json:"spec,omitempty"`
	Status CloudClusterStatus `json:"status,omitempty"`
}

// CloudClusterSpec is the desired state.
type CloudClusterSpec struct {
	// CredentialsSecret names a Secret in the same namespace.
	CredentialsSecret string `json:"credentialsSecret"`
	// NodeSubnets names the subnets for nodes, beside the one that each zone has.
	// +listType=set
	NodeSubnets []string `json:"nodeSubnets,omitempty"`
}

// CloudClusterStatus is the observed state.
type CloudClusterStatus struct {
	// Resources has the ID of each resource but the public IPs, by kind and role.
	Resources map[string]string `json:"resources,omitempty"`
	// PublicIPs has the IDs of the pool of public IPs.
	PublicIPs []string `json:"publicIPs,omitempty"`
	// DeleteOperation is the ID of the load balancer's delete, while that runs.
	DeleteOperation string `json:"deleteOperation,omitempty"`

	Conditions clusterv1beta1.Conditions `json:"conditions,omitempty"`
}

// GetConditions is for Cluster API's condition utilities.
func (c *CloudCluster) GetConditions() clusterv1beta1.Conditions { return c.Status.Conditions }

// SetConditions is for Cluster API's condition utilities.
func (c *CloudCluster) SetConditions(conditions clusterv1beta1.Conditions) {
	c.Status.Conditions = conditions
}

// CloudClusterList is a list of CloudCluster.
//
// +kubebuilder:object:root=true
type CloudClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CloudCluster `json:"items"`
}
