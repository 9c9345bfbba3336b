// Package conformance runs the Gateway API's own conformance suite against the
// built command, on a real API server with a stand-in kubelet.
//
// Run one test with -run TestConformance/suite/NAME.
package conformance

import (
	"cmp"
	"flag"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/conformance"
	confv1 "sigs.k8s.io/gateway-api/conformance/apis/v1"
	"sigs.k8s.io/gateway-api/conformance/utils/kubernetes"
	"sigs.k8s.io/gateway-api/conformance/utils/suite"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/lab/kubelet"
	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

var reportPath = flag.String("report", "", "write the suite's report to this `file`")

const (
	module     = "github.com/routefeed/routefeed"
	class      = "routefeed"
	controller = "example.com/routefeed"

	addresses       = "10.80.0.0/24"
	usableAddress   = "10.80.0.200"
	unusableAddress = "10.81.0.1"
)

// passes are the numbers of tests that must pass. They keep a feature from
// vanishing unnoticed, since the suite runs only what the GatewayClass claims.
var passes = map[suite.ConformanceProfileName]struct{ core, extended uint32 }{
	suite.GatewayHTTPConformanceProfileName: {36, 58},
	suite.GatewayGRPCConformanceProfileName: {14, 11},
	suite.GatewayTLSConformanceProfileName:  {19, 16},
	suite.GatewayTCPConformanceProfileName:  {18, 11},
	suite.GatewayUDPConformanceProfileName:  {19, 11},
}

func TestMain(m *testing.M) {
	// The namespace has no network, and building may need modules.
	buildPrograms()
	// Under -race the command must be free of races. The suite is not ours to mend.
	os.Setenv("GORACE", "report_bugs=0")
	netns.Enter()
	os.Unsetenv("GORACE")
	defer removePrograms()
	m.Run()
}

func TestConformance(t *testing.T) {
	netns.AddLocal(t, netip.MustParsePrefix(addresses))
	cluster := testcluster.Start(t, testcluster.WithCRDs(testcluster.Experimental)) // for retries
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.Config()))
	kubelet.Start(t, cluster, kubelet.Image{Name: "echo-basic", Program: program("echo-basic"), Port: 3000},
		kubelet.Image{Name: "coredns", Program: program("nameserver"), Port: 53})
	cluster.Apply(t, `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: `+class+`}
spec: {controllerName: `+controller+`}`)
	startWithLeastRights(t, cluster, "proxy", "--controller-name", controller, "--address", addresses, "--services")

	options := suiteOptions(t)
	// The suite takes the features to test from the class's status.
	kubernetes.GWCMustHaveAcceptedConditionTrue(t, options.Client, options.TimeoutConfig, class)
	start := time.Now()
	t.Run("suite", func(t *testing.T) { conformance.RunConformanceWithOptions(t, options) })
	t.Logf("the suite took %s", time.Since(start).Round(time.Second))
	if options.RunTest == "" && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		checkReport(t, options.ReportOutputPath)
	}
}

func suiteOptions(t *testing.T) suite.ConformanceOptions {
	options := conformance.DefaultOptions(t)
	options.GatewayClassName = class
	options.ConformanceProfiles = slices.Sorted(maps.Keys(passes))
	options.CleanupBaseResources = false // the whole cluster goes
	options.DisableParallelTests = true  // they share Gateways, and wait for each other's
	options.UsableNetworkAddresses = []gatewayv1.GatewaySpecAddress{{Type: new(gatewayv1.IPAddressType), Value: usableAddress}}
	options.UnusableNetworkAddresses = []gatewayv1.GatewaySpecAddress{{Type: new(gatewayv1.IPAddressType), Value: unusableAddress}}
	options.ReportOutputPath = cmp.Or(*reportPath, filepath.Join(t.TempDir(), "report.yaml"))
	options.Implementation = confv1.Implementation{
		Organization: "routefeed", Project: "routefeed", Version: commandVersion(t),
		URL: "https://" + module, Contact: []string{"https://" + module + "/issues"},
	}
	return options
}

func checkReport(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var report confv1.ConformanceReport
	require.NoError(t, yaml.Unmarshal(text, &report))
	require.Len(t, report.ProfileReports, len(passes))
	for _, profile := range report.ProfileReports {
		want := passes[suite.ConformanceProfileName(profile.Name)]
		assert.Equal(t, confv1.Statistics{Passed: want.core}, profile.Core.Statistics, "%s core", profile.Name)
		require.NotNil(t, profile.Extended, profile.Name)
		assert.Equal(t, confv1.Statistics{Passed: want.extended}, profile.Extended.Statistics, "%s extended", profile.Name)
	}
}
