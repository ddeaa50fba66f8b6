// Package world plays one lifecycle: people make objects, things go wrong, the
// objects are deleted, the faults stop, and an operator removes what is still in the way.
package world

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/provider"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

const namespace = "prod"

var (
	secretKey  = kube.Key{Kind: "Secret", Namespace: namespace, Name: kube.SecretName}
	clusterKey = kube.Key{Kind: "Cluster", Namespace: namespace, Name: "cluster"}
	parentKey  = kube.Key{Kind: "Network", Namespace: namespace, Name: "net"}
	// allKinds has owners before what they own.
	allKinds = []string{"Secret", "Cluster", "Network", "Machine"}
)

// Result is how a lifecycle ended.
type Result struct {
	Violation *oracle.Violation
	Leftovers oracle.Leftovers
}

// world's methods run in actors, which have the stage's lock.
type world struct {
	*stage.Stage
	program provider.Program
	oracle  *oracle.Oracle
	cloud   *cloud.Cloud
	faults  kube.Faults

	// site is the management cluster that has the objects now. sites has the source of a move too.
	site  *site
	sites []*site
	// relocating keeps people away while the objects go to another site.
	relocating bool
	// restored is when a restore ended. Until the controller has seen the users of a restored Secret, nothing holds that.
	restored         time.Time
	secretWentUnheld bool
	// terminating has the namespaces and kinds of which no object can be made any more.
	terminating map[string]bool

	// ordered is closed when the first deletion is.
	ordered chan struct{}
	// acting counts the actors whose faults have not stopped.
	acting    int
	obstacles []obstacle
}

type site struct {
	*kube.Server
	process *kube.Process
}

// Play runs a lifecycle to its end, in the caller's synctest bubble.
func Play(s *stage.Stage, program provider.Program) Result {
	w := &world{Stage: s, program: program, oracle: oracle.New(s, provider.Deadline), terminating: map[string]bool{}, ordered: make(chan struct{})}
	w.cloud = cloud.New(s, w.oracle)
	w.oracle.Watch(w.cloud)
	s.Go(func() {
		defer s.End()
		w.site = w.newSite("home")
		w.start(w.site, 0)
		w.createObjects()
		w.startFaults()
		w.act(w.deleteFirst)
		for w.acting > 0 {
			w.Sleep(10 * time.Second)
		}
		w.Note("the faults stop")
		w.finish()
	})
	s.Wait()
	s.Lock()
	defer s.Unlock()
	leftovers := w.oracle.CheckLeaks()
	return Result{Violation: w.oracle.Violation, Leftovers: leftovers}
}

func (w *world) newSite(name string) *site {
	s := &site{Server: kube.NewServer(w.Stage, name, &w.faults, w.oracle)}
	w.sites = append(w.sites, s)
	return s
}

// start runs the controller at a site.
func (w *world) start(s *site, skew time.Duration) {
	var err error
	s.process, err = w.program(w.Stage, w.cloud, s.Server, skew)
	utilruntime.Must(err)
}

// act runs an actor whose end the lifecycle waits for.
func (w *world) act(actor func()) {
	w.acting++
	delay := w.Duration("actor", time.Microsecond, 100*time.Microsecond)
	w.Go(func() {
		w.Sleep(delay)
		actor()
		w.acting--
	})
}

func (w *world) createObjects() {
	w.createSecret(cloud.HomeAccount)
	if w.Use(trait.Cluster) {
		w.site.Create(&kube.Cluster{ObjectMeta: metaOf(clusterKey)})
	}
	if w.Has(trait.Siblings) {
		parent := &kube.Network{ObjectMeta: metaOf(parentKey), Spec: kube.Spec{CloudName: parentKey.Name, Identity: parentKey.Name}}
		w.linkToCluster((*kube.Machine)(parent))
		w.site.Create(parent)
	}
	w.createMachine("a", "a")
	if !w.Use(trait.SeveralObjects) {
		return
	}
	for _, name := range []string{"b", "c", "d"}[:w.Number("machines", 1, 3)] {
		w.act(func() {
			if w.Chance("late "+name, 0.3) {
				w.awaitMoment("create " + name)
			}
			w.createMachine(name, name)
		})
	}
}

func metaOf(key kube.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}

func (w *world) createSecret(account string) {
	w.site.Create(&corev1.Secret{ObjectMeta: metaOf(secretKey), Data: map[string][]byte{kube.AccountKey: []byte(account)}})
}

// createMachine does nothing if what the machine belongs to is gone.
func (w *world) createMachine(name, identity string) {
	parent, cluster := w.site.Get(parentKey), w.site.Get(clusterKey)
	if w.terminating[namespace] || w.terminating["Machine"] || w.Has(trait.Siblings) && parent == nil || w.Has(trait.Cluster) && cluster == nil {
		return
	}
	m := &kube.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: kube.Spec{CloudName: identity, Identity: identity}}
	volumes := 1
	if w.Use(trait.ManyVolumes) {
		volumes = w.Number("volumes", 2, 8)
	}
	for i := range volumes {
		m.Spec.Volumes = append(m.Spec.Volumes, fmt.Sprint("volume-", i+1))
	}
	w.linkToCluster(m)
	if parent != nil {
		w.linkToParent(m, parent)
	}
	w.addStrangers(m)
	w.Note("a user creates " + kube.KeyOf(m).String())
	created := w.site.Create(m)
	if cluster != nil && cluster.GetDeletionTimestamp() != nil {
		w.oracle.Meant(created)
	}
}

func (w *world) linkToCluster(m *kube.Machine) {
	if cluster := w.site.Get(clusterKey); cluster != nil {
		m.Spec.ClusterName = cluster.GetName()
		m.OwnerReferences = []metav1.OwnerReference{kube.OwnedBy(cluster)}
	}
}

func (w *world) linkToParent(m *kube.Machine, parent client.Object) {
	m.Spec.Zone, m.Spec.ParentIdentity = parentKey.Name, parentKey.Name
	if w.Has(trait.LabelLink) {
		m.Labels = map[string]string{kube.ParentLabel: parent.GetName()}
	} else {
		m.OwnerReferences = []metav1.OwnerReference{kube.OwnedBy(parent)}
	}
	if w.Has(trait.SharedKeys) {
		m.Spec.Domain = stage.Pick(w.Stage, "domain", "x.example", "y.example")
	}
}

func (w *world) addStrangers(m *kube.Machine) {
	if !w.Use(trait.Strangers) {
		return
	}
	spec := cloud.Spec{Group: m.Spec.CloudName, Tag: stage.Pick(w.Stage, "stranger's tag", "", "someone else's")}
	spec.Sort, spec.Name = cloud.Volume, m.Spec.Volumes[0]
	w.cloud.AddStrangers(cloud.HomeAccount, spec)
	spec.Sort, spec.Name = cloud.Server, cloud.Server
	server := w.cloud.AddStrangers(cloud.HomeAccount, spec)
	if w.Use(trait.StrangersID) {
		m.Spec.ProviderID = server.ID
	}
}
