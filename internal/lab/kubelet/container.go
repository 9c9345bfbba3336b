package kubelet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A container is the process of a Pod.
type container struct {
	cmd     *exec.Cmd
	address netip.Addr
	log     log
}

func (k *kubelet) container(name types.NamespacedName) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[name]
}

// ensure starts the Pod's process if need be, and fails until that is ready.
func (k *kubelet) ensure(ctx context.Context, pod *corev1.Pod, image Image) (netip.Addr, error) {
	name := client.ObjectKeyFromObject(pod)
	c := k.container(name)
	if c == nil {
		root := filepath.Join(k.dir, string(pod.UID))
		if err := k.mount(ctx, pod, root); err != nil {
			return netip.Addr{}, err
		}
		c = &container{cmd: exec.Command(image.Program, pod.Spec.Containers[0].Args...)}
		c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = environment(pod, root), &c.log, &c.log
		var err error
		if c.address, err = k.bridge.Start(c.cmd); err != nil {
			k.t.Errorf("start Pod %s: %v", name, err)
			return netip.Addr{}, err
		}
		k.mu.Lock()
		k.containers[name] = c
		k.mu.Unlock()
	}
	if ports := pod.Spec.Containers[0].Ports; len(ports) == 1 && ports[0].Protocol == corev1.ProtocolUDP {
		return c.address, awaitEcho(netip.AddrPortFrom(c.address, uint16(ports[0].ContainerPort)))
	}
	// A Pod that is not up yet does not refuse, it stays silent.
	conn, err := net.DialTimeout("tcp", netip.AddrPortFrom(c.address, image.Port).String(), 100*time.Millisecond)
	if err != nil {
		return netip.Addr{}, err
	}
	return c.address, conn.Close()
}

// awaitEcho fails unless a UDP port answers a datagram.
func awaitEcho(address netip.AddrPort) error {
	conn, err := net.Dial("udp", address.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = conn.Write([]byte("ready?")); err == nil {
		_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

func (k *kubelet) remove(name types.NamespacedName) {
	c := k.container(name)
	if c == nil {
		return
	}
	k.mu.Lock()
	delete(k.containers, name)
	k.mu.Unlock()
	_ = c.cmd.Process.Kill() // fails only if it has ended
	_ = c.cmd.Wait()
	if c.cmd.ProcessState.Exited() {
		k.t.Errorf("Pod %s has ended early:\n%s", name, c.log.since(time.Time{}))
	}
}

// environment returns the container's variables. Those that point into a volume
// are moved below root, since the process has no file system of its own.
func environment(pod *corev1.Pod, root string) []string {
	spec := &pod.Spec.Containers[0]
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	env := []string{"HOSTNAME=" + pod.Name}
	for _, v := range spec.Env {
		if v.ValueFrom != nil && v.ValueFrom.FieldRef != nil {
			v.Value = fields[v.ValueFrom.FieldRef.FieldPath]
		}
		for _, mount := range spec.VolumeMounts {
			if strings.HasPrefix(v.Value, mount.MountPath+"/") {
				v.Value = filepath.Join(root, v.Value)
			}
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

// mount writes the files of the Pod's volumes below root.
func (k *kubelet) mount(ctx context.Context, pod *corev1.Pod, root string) error {
	volumes := map[string]corev1.Volume{}
	for _, volume := range pod.Spec.Volumes {
		volumes[volume.Name] = volume
	}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		files, err := k.filesOf(ctx, pod.Namespace, volumes[mount.Name])
		if err != nil {
			return fmt.Errorf("volume %s: %w", mount.Name, err)
		}
		for name, content := range files {
			path := filepath.Join(root, mount.MountPath, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(path, content, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *kubelet) filesOf(ctx context.Context, namespace string, volume corev1.Volume) (map[string][]byte, error) {
	data := map[string][]byte{}
	var items []corev1.KeyToPath
	switch {
	case volume.Secret != nil:
		var secret corev1.Secret
		if err := k.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: volume.Secret.SecretName}, &secret); err != nil {
			return nil, err
		}
		data, items = secret.Data, volume.Secret.Items
	case volume.ConfigMap != nil:
		var config corev1.ConfigMap
		if err := k.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: volume.ConfigMap.Name}, &config); err != nil {
			return nil, err
		}
		for key, text := range config.Data {
			data[key] = []byte(text)
		}
		items = volume.ConfigMap.Items
	}
	if len(items) == 0 {
		return data, nil
	}
	files := map[string][]byte{}
	for _, item := range items {
		files[item.Path] = data[item.Key]
	}
	return files, nil
}
