package routefeed

import "github.com/routefeed/routefeed/source"

// Permissions returns the rights that the sinks and the elector need on an API
// server, beyond listing and watching [Feed.Watches].
func (f *Feed) Permissions() []source.Permission {
	permissions := f.engine.Permissions()
	if f.elector != nil {
		permissions = append(permissions, f.elector.Permissions()...)
	}
	return permissions
}

// ClusterPermissions returns all rights that the feed needs in each cluster, by
// the name of the [source.Cluster] that reads it: the source's own, and those of
// [Feed.Permissions] that name this source or none.
func (f *Feed) ClusterPermissions() map[string][]source.Permission {
	all := map[string][]source.Permission{}
	for _, s := range f.sources {
		cluster, ok := s.Source.(source.Cluster)
		if !ok {
			continue
		}
		all[s.Name] = cluster.Permissions(f.Watches())
		for _, p := range f.Permissions() {
			if p.Source == "" || p.Source == s.Name {
				all[s.Name] = append(all[s.Name], p)
			}
		}
	}
	return all
}
