package dashboard

import (
	"context"
	"net/http"

	"github.com/tickwheel/tickwheel/scheduler/durable"
)

type nodeReply struct {
	Name     string   `json:"name"`
	Handlers []string `json:"handlers"`
	Started  instant  `json:"started"`
	Seen     instant  `json:"seen"`
	Live     bool     `json:"live"`
	Self     bool     `json:"self"`
}

// shardReply is an unfinished shard of a cluster's run.
type shardReply struct {
	Task    string  `json:"task"`
	Ref     string  `json:"ref"`
	Shard   int     `json:"shard"`
	Shards  int     `json:"shards"`
	Attempt int     `json:"attempt"`
	Node    string  `json:"node"` // "" while it waits for a node or a retry
	Due     instant `json:"due"`
	Started instant `json:"started"`
}

type nodesReply struct {
	Nodes  []nodeReply  `json:"nodes"`
	Active []shardReply `json:"active"`
}

func (d *Dashboard) listNodes(r *http.Request) (any, error) {
	if d.node == nil {
		return nodesReply{[]nodeReply{}, []shardReply{}}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), clusterTimeout)
	defer cancel()
	nodes, err := d.node.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	active, err := d.node.Runs(ctx, defaultLimit)
	if err != nil {
		return nil, err
	}
	return nodesReply{convert(first(nodes, maxLimit), func(n durable.NodeInfo) nodeReply {
		return nodeReply{n.Name, first(n.Handlers, maxLimit), instant{n.Started}, instant{n.Seen}, n.Live, n.Name == d.node.Name()}
	}), convert(active, activeShard)}, nil
}

func activeShard(run durable.RunInfo) shardReply {
	return shardReply{
		Task:    run.Key,
		Ref:     inCluster.ref(run.Key),
		Shard:   run.Shard,
		Shards:  run.Shards,
		Attempt: run.Attempt,
		Node:    run.Node,
		Due:     instant{run.Due},
		Started: instant{run.Started},
	}
}

// addOwnHandlers adds to handlers the names that this node last announced to the
// cluster. A paused node announces none.
func (d *Dashboard) addOwnHandlers(ctx context.Context, handlers map[string]bool) error {
	nodes, err := d.node.Nodes(ctx)
	for _, n := range nodes {
		if n.Name == d.node.Name() {
			for _, name := range n.Handlers {
				handlers[name] = true
			}
		}
	}
	return err
}
