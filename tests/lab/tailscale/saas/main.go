// Command saas stands in for what Tailscale's own service has and Headscale lacks:
// OAuth clients, tags requested by the node, and device approval.
// The control plane is Tailscale's test server; only the two OAuth endpoints are ours.
package main

import (
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"os"

	"tailscale.com/tailcfg"
	"tailscale.com/tstest/integration/testcontrol"
)

func main() {
	address := flag.String("listen", "", "host:port")
	authKey := flag.String("auth-key", "", "the one key that is accepted")
	secret := flag.String("oauth-secret", "", "the one OAuth secret that is accepted")
	record := flag.String("record", "", "file that receives the last request for a key")
	approval := flag.Bool("approval", false, "leave every node awaiting approval")
	flag.Parse()

	mux := http.NewServeMux()
	mux.Handle("/", &testcontrol.Server{
		// With no map at all, the server would hand out the public relays.
		DERPMap: &tailcfg.DERPMap{OmitDefaultRegions: true, Regions: map[int]*tailcfg.DERPRegion{
			999: {RegionID: 999, RegionCode: "lab", Nodes: []*tailcfg.DERPNode{
				{Name: "999a", RegionID: 999, HostName: "control.lab", IPv6: "none"},
			}},
		}},
		ExplicitBaseURL:    "https://" + *address,
		RequireAuthKey:     *authKey,
		RequireMachineAuth: *approval,
		TagOwners:          map[string][]string{"tag:gpu": {"tag:fleet"}, "tag:fleet": {"tag:fleet"}},
	})
	mux.HandleFunc("/api/v2/oauth/token", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != *secret {
			http.Error(w, "invalid client", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(map[string]any{"access_token": "lab", "token_type": "Bearer"})
	})
	mux.HandleFunc("/api/v2/tailnet/-/keys", func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		os.WriteFile(*record, request, 0o600)
		json.NewEncoder(w).Encode(map[string]any{"key": *authKey})
	})
	log.Fatal(http.ListenAndServeTLS(*address, flag.Arg(0), flag.Arg(1), mux))
}
