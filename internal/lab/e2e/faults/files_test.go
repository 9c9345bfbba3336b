package faults

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// The file that changes is the one with the steady route, which comes last in it.
func fileWith(name string) string { return ingress(name, "steady") + steadyFile }

func TestFileRewrittenInPlace(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.write("steady.yaml", fileWith("old"))
	r := s.start(s.cluster.Config())

	t.Log("the writer stalls where the text does not parse")
	text := fileWith("new")
	cut := len(ingress("new", "steady")) - 10
	file, err := os.Create(filepath.Join(s.folder, "steady.yaml"))
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(text[:cut])
	require.NoError(t, err)
	s.await(func(c *assert.CollectT) {
		assert.Contains(c, r.findings(), sink.FindingCount{Code: source.CodeInvalid, Severity: source.Error, Count: 1})
	})
	r.awaitResyncs()
	assert.Equal(t, "steady@1", r.lookUp("old.test"), "the last good state")

	_, err = file.WriteString(text[cut:])
	require.NoError(t, err)
	r.awaitRoute("new.test", "steady@1")
	r.awaitRoute("old.test", "")
	r.requireEqualsRebuild()
}

func TestFileReplacedByRename(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	r := s.start(s.cluster.Config())
	rename := func(from, to string) {
		require.NoError(t, os.Rename(filepath.Join(s.folder, from), filepath.Join(s.folder, to)))
	}

	s.write("steady.tmp", fileWith("one"))
	rename("steady.tmp", "steady.yaml")
	r.awaitRoute("one.test", "steady@1")

	t.Log("its objects move to another file")
	s.write("moved.yaml", fileWith("two"))
	require.NoError(t, os.Remove(filepath.Join(s.folder, "steady.yaml")))
	r.awaitRoute("two.test", "steady@1")
	r.awaitRoute("one.test", "")
	rename("moved.yaml", "renamed.yaml")
	r.requireEqualsRebuild()
}

func TestConfigMapVolumeSwapped(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	at := func(name string) string { return filepath.Join(s.folder, name) }
	// These are the kubelet's steps.
	publish := func(version, previous string) {
		s.write(".."+version+"/steady.yaml", fileWith(version))
		require.NoError(t, os.Symlink(".."+version, at("..data_tmp")))
		require.NoError(t, os.Rename(at("..data_tmp"), at("..data")))
		require.NoError(t, os.RemoveAll(at(".."+previous)))
	}
	publish("one", "none")
	require.NoError(t, os.Remove(at("steady.yaml")))
	require.NoError(t, os.Symlink("..data/steady.yaml", at("steady.yaml")))
	r := s.start(s.cluster.Config())

	publish("two", "one")
	r.awaitRoute("two.test", "steady@1")
	publish("three", "two")
	publish("four", "three")
	r.awaitRoute("four.test", "steady@1")
	r.requireEqualsRebuild()
}
