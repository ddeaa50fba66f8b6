package cloud_test

import (
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestHints(t *testing.T) {
	fromAWS := func(code string) error { return &legacy{io.EOF, code} }
	for name, tc := range map[string]struct {
		err  error
		want string
	}{
		"one rule of a batch": {fromAWS("InvalidPermission.NotFound"), `cloud.GoneIf(cloud.AWS, err, "InvalidPermission.NotFound")`},
		"another service":     {fromAWS("NoSuchDistribution"), `cloud.GoneIf(cloud.AWS, err, "NoSuchDistribution")`},
		"in a join":           {errors.Join(io.EOF, fromAWS("CacheClusterNotFound")), `cloud.GoneIf(cloud.AWS, err, "CacheClusterNotFound")`},
		"inside a 200":        {coded("thing_not_found"), `cloud.GoneIf(cloud.All, err, "thing_not_found")`},
		"a MAAS 404":          {maas(404, "text"), `cloud.GoneIf(cloud.MAAS, err, "404")`},
		"a page":              {maas(404, "<html>"), ""},
		"an operation":        {fromAWS("NoSuchChange"), ""},
		"a quota":             {fromAWS("AddressLimitExceeded"), ""},
		"known by default":    {fromAWS("InvalidVpcID.NotFound"), ""},
		"opted in":            {cloud.GoneIf(cloud.MAAS, maas(404, "text"), "404"), ""},
		"beneath a url.Error": {&url.Error{Err: maas(404, "text")}, ""},
		"text for a code":     {fromAWS("key abc not found"), ""},
		"no error":            {nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, call, _ := strings.Cut(errclass.New(rules...).Hint(tc.err), "return ")
			testenv.Equal(t, "the call in the hint", tc.want, call)
		})
	}
}
