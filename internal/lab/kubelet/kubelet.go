// Package kubelet stands in for a node, so that Deployments in a test cluster
// become Pods that answer. It runs a local program for each known image, in a
// network namespace of its own, and serves the Pods' logs.
//
// It knows one container a Pod, plain and downward variables, and volumes from
// Secrets and ConfigMaps. It restarts nothing. Tests must call netns.Enter.
package kubelet

import (
	"context"
	"net/netip"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	managerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

const nodeName = "node"

var podSubnet = netip.MustParsePrefix("10.244.0.0/16")

// An Image says what to run in place of a container image. Pods of other images
// become ready without a process.
type Image struct {
	// Name is the last part of the image's name, without the tag.
	Name    string
	Program string
	// Port makes the Pod ready once it takes connections. A Pod that lists only a
	// UDP port is ready once that answers.
	Port uint16
}

type kubelet struct {
	t      testing.TB
	client client.Client
	images []Image
	bridge *netns.Bridge
	dir    string

	mu         sync.Mutex
	containers map[types.NamespacedName]*container
}

// Start runs the node, and the controllers that make Pods and EndpointSlices
// and collect garbage, until the test ends.
func Start(t testing.TB, cluster *testcluster.Cluster, images ...Image) {
	t.Helper()
	managerlog.SetLogger(logr.Discard()) // without one it prints a stack trace after 30 seconds
	config := cluster.Config()
	config.QPS = -1
	direct, err := client.New(config, client.Options{})
	require.NoError(t, err)
	k := &kubelet{
		t: t, client: direct, images: images, bridge: netns.NewBridge(t, podSubnet), dir: t.TempDir(),
		containers: map[types.NamespacedName]*container{},
	}
	logs := k.serveLogs()
	require.NoError(t, k.client.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: logs.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(logs.Port())}},
		},
	}))
	startControllers(t, cluster)

	m, err := manager.New(cluster.Config(), manager.Options{Metrics: metrics.Options{BindAddress: "0"}})
	require.NoError(t, err)
	require.NoError(t, builder.ControllerManagedBy(m).For(&corev1.Pod{}).WithOptions(controller.Options{
		SkipNameValidation: new(true),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, time.Second),
	}).Complete(k))
	stopped := make(chan error)
	go func() { stopped <- m.Start(t.Context()) }()
	t.Cleanup(func() {
		assert.NoError(t, <-stopped)
		for name := range k.containers {
			k.remove(name)
		}
	})
}

func startControllers(t testing.TB, cluster *testcluster.Cluster) {
	path, err := testcluster.Program("kube-controller-manager")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), path,
		"--kubeconfig="+testcluster.Kubeconfig(t, cluster.Config()),
		"--controllers=deployment,replicaset,endpointslice,garbagecollector",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400")
	output := &log{}
	cmd.Stderr = output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it has been killed
		assert.False(t, cmd.ProcessState.Exited(), "kube-controller-manager has ended early:\n%s", output.since(time.Time{}))
	})
}

// Reconcile takes a Pod one step further. After an error it is called again, so
// that is how a Pod waits for its volumes and its port.
func (k *kubelet) Reconcile(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
	pod := &corev1.Pod{}
	err := k.client.Get(ctx, r.NamespacedName, pod)
	switch {
	case apierrors.IsNotFound(err):
		k.remove(r.NamespacedName)
		err = nil
	case err != nil:
	case pod.DeletionTimestamp != nil:
		err = k.client.Delete(ctx, pod, client.GracePeriodSeconds(0))
	case pod.Spec.NodeName == "":
		err = k.client.SubResource("binding").Create(ctx, pod, &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: nodeName}})
	case pod.Status.Phase != corev1.PodRunning:
		err = k.run(ctx, pod)
	}
	return reconcile.Result{}, err
}

func (k *kubelet) run(ctx context.Context, pod *corev1.Pod) error {
	if image, ok := k.imageOf(pod); ok {
		address, err := k.ensure(ctx, pod, image)
		if err != nil {
			return err
		}
		pod.Status.PodIP, pod.Status.PodIPs = address.String(), []corev1.PodIP{{IP: address.String()}}
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
	})
	return k.client.Status().Update(ctx, pod)
}

func (k *kubelet) imageOf(pod *corev1.Pod) (Image, bool) {
	reference := pod.Spec.Containers[0].Image
	name, _, _ := strings.Cut(reference[strings.LastIndexByte(reference, '/')+1:], ":")
	for _, image := range k.images {
		if image.Name == name {
			return image, true
		}
	}
	return Image{}, false
}
