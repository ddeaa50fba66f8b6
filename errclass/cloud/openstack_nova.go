package cloud

import "strings"

// novaMessages gives, for a collection of Nova or Cinder, how its message for a missing item begins. "%s" is the ID.
// Both send itemNotFound for whatever else a call needs too: a service, a host, a quota, a volume's type.
var novaMessages = map[string][]string{
	"attachments":           {"Volume attachment could not be found with filter: attachment_id = %s"},
	"backups":               {"Backup %s could not be found"},
	"cgsnapshots":           {"CgSnapshot %s could not be found"},
	"consistencygroups":     {"ConsistencyGroup %s could not be found"},
	"flavors":               {"Flavor %s could not be found"},
	"group_snapshots":       {"GroupSnapshot %s could not be found"},
	"group_types":           {"Group type %s could not be found"},
	"groups":                {"Group %s could not be found"},
	"os-aggregates":         {"Aggregate %s could not be found"},
	"os-floating-ips":       {"Floating IP not found for ID %s"},
	"os-keypairs":           {"Keypair %s not found for user"},
	"os-security-groups":    {"Security group %s not found"},
	"os-server-groups":      {"Instance group %s could not be found"},
	"os-snapshots":          {"Snapshot %s could not be found"},
	"os-volume-transfer":    {"Transfer %s could not be found"},
	"os-volumes":            {"Volume %s could not be found"},
	"qos-specs":             {"No such QoS spec %s"},
	"servers":               {"Instance %s could not be found", "Instance could not be found"},
	"snapshots":             {"Snapshot %s could not be found"},
	"types":                 {"Volume type %s could not be found"},
	"volume-transfers":      {"Transfer %s could not be found"},
	"volumes":               {"Volume %s could not be found"},
	"os-interface":          {"Port id %s could not be found", "Port %s is not attached", "Instance {parent} does not have a port with id %s"},
	"os-volume_attachments": {"Volume %s could not be found", "Instance {parent} is not attached to volume %s"},
}

// novaLacks reports whether an itemNotFound says that the request's resource is missing, or the one that it is part of.
func novaLacks(request openStackRequest, message string) bool {
	if message == "" { // Only a mock sends none.
		return true
	}
	for i := 1; i+1 < len(request.segments); i++ {
		fill := strings.NewReplacer("{parent}", request.segments[i-1], "%s", request.segments[i+1])
		for _, format := range novaMessages[request.segments[i]] {
			if rest, found := strings.CutPrefix(message, fill.Replace(format)); found && (rest == "" || rest[0] == '.' || rest[0] == ' ') {
				return true
			}
		}
	}
	return false
}
