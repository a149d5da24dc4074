package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func eventsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "events [NAME]",
		Short: "Print changes as they happen",
		Args:  takes(0, 1), ValidArgsFunction: completeSite,
		RunE: func(cmd *cobra.Command, args []string) error {
			resp, err := connect().Do(cmd.Context(), http.MethodGet, "/v1/events", nil)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
				var ev session.Event
				data, ok := strings.CutPrefix(lines.Text(), "data: ")
				if !ok || json.Unmarshal([]byte(data), &ev) != nil {
					continue
				}
				if len(args) == 1 && ev.Site != args[0] {
					continue
				}
				if !asJSON {
					line := fmt.Sprintf("%s %s %s %s", ev.Time.Local().Format(time.DateTime), ev.Site, ev.Type, ev.Reason)
					data = site.Printable(strings.TrimSpace(line))
				}
				if _, err := fmt.Println(data); err != nil {
					return err
				}
			}
			return session.Errorf(session.ErrUnavailable, "the daemon ended the stream: it stopped, or this reader fell behind")
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}
