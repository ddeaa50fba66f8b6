package cloud_test

import (
	"fmt"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
)

func Example() {
	classifier := errclass.New(cloud.All)

	// EC2 reports this inside a successful response.
	err := cloud.Error("DependencyViolation", "vpce-0a1b has a dependent object")
	fmt.Println(classifier.Summary(err))
	// Output: InUse (DependencyViolation)
}

func ExampleGoneIf() {
	classifier := errclass.New(cloud.AWS)
	for _, code := range []string{"TargetGroupNotFound", "LoadBalancerNotFound", "ResourceInUse"} {
		err := cloud.Error(code, "from a call about a target group")
		err = cloud.GoneIf(cloud.AWS, err, "TargetGroupNotFound")
		fmt.Println(classifier.Summary(err))
	}
	// Output:
	// NotFound (TargetGroupNotFound)
	// Unknown (LoadBalancerNotFound)
	// InUse (ResourceInUse)
}
