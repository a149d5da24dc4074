package conol

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// DefaultModel is the alias that stands in when a request names no model.
const DefaultModel = "cog-fast"

const catalogueTTL = 5 * time.Minute

func presets() []string { return []string{"flash", "moderate", "pro", "ultra"} }

// Efforts returns the efforts that can be asked for, in rising order. A model
// has some of them, or none.
func Efforts() []string {
	return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// catalogue is what the site's default agent offers. The reply that it comes
// from can hold API keys, so it has no field that is not needed.
type catalogue struct {
	Name    string   `json:"name"`
	Models  []model  `json:"models"`
	Presets []preset `json:"modelPresets"`
	read    time.Time
}

type model struct {
	Name    string   `json:"name"`
	Efforts []string `json:"efforts"`
	Inputs  []string `json:"inputModalities"`
}

type preset struct {
	ID         string `json:"id"`
	Text       string `json:"text"`
	Multimodal string `json:"multimodal"`
}

// models returns the ids of the models that the preset stands for.
func (p preset) models() []string {
	return slices.DeleteFunc([]string{p.Text, p.Multimodal}, func(id string) bool { return id == "" })
}

func (cat *catalogue) model(name string) (model, bool) {
	return find(cat.Models, func(m model) bool { return m.Name == name })
}

func (cat *catalogue) preset(id string) (preset, bool) {
	return find(cat.Presets, func(p preset) bool { return p.ID == id })
}

func (cat *catalogue) offers(name string) bool {
	_, isModel := cat.model(name)
	_, isPreset := cat.preset(name)
	return isModel || isPreset || slices.Contains(presets(), name)
}

// serves reports whether cat, which may be nil, is recent and has want, which may be empty.
func (cat *catalogue) serves(want string) bool {
	if cat == nil || time.Since(cat.read) >= catalogueTTL {
		return false
	}
	return want == "" || cat.offers(want)
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}

// readCatalogue returns a recent catalogue, and a new one if that lacks want.
// Only one client has reported this route, so a site that lacks it, or answers
// in another shape, gives an empty catalogue and no error.
func (c *Client) readCatalogue(ctx context.Context, want string) (*catalogue, error) {
	if cat := c.catalogue.Load(); cat.serves(want) {
		return cat, nil
	}
	servers, err := call[[]struct {
		Capabilities struct {
			DefaultAgent string      `json:"defaultAgent"`
			Agents       []catalogue `json:"agents"`
		} `json:"capabilities"`
	}](ctx, c, "/api/agent-servers", payload{})
	status, replied := errors.AsType[*statusError](err)
	lacking := replied && status.status != http.StatusUnauthorized
	if lacking || errors.Is(err, errUnreadable) {
		return &catalogue{}, nil
	}
	if replied {
		status.reason = "" // nothing of this route's body is repeated
	}
	if err != nil {
		return nil, c.failed(ctx, "list the models", err)
	}
	cat := &catalogue{read: time.Now()}
	for _, server := range servers {
		name := server.Capabilities.DefaultAgent
		for i, agent := range server.Capabilities.Agents {
			defaultByOrder := name == "" && i == 0
			if agent.Name == name || defaultByOrder {
				cat.Models = append(cat.Models, agent.Models...)
				cat.Presets = append(cat.Presets, agent.Presets...)
			}
		}
	}
	c.catalogue.Store(cat)
	return cat, nil
}

// glanceAtCatalogue is for a chat that can do without the catalogue. It gives
// an empty one after any failure, or a few seconds.
func (c *Client) glanceAtCatalogue(ctx context.Context) *catalogue {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cat, err := c.readCatalogue(ctx, "")
	if err != nil {
		return &catalogue{}
	}
	return cat
}

// aliases returns the predefined aliases, overlaid with the site file's.
func (c *Client) aliases() map[string]string {
	aliases := map[string]string{DefaultModel: "flash", "cog-pro": "pro"}
	maps.Copy(aliases, c.site.Aliases)
	return aliases
}

// Models returns every name that Choose accepts: the aliases, the presets, and
// then the site's own models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	cat, err := c.readCatalogue(ctx, "")
	if err != nil {
		return nil, err
	}
	return c.names(cat), nil
}

func (c *Client) names(cat *catalogue) []string {
	names := append(slices.Sorted(maps.Keys(c.aliases())), presets()...)
	for _, p := range cat.Presets {
		names = append(names, p.ID)
	}
	for _, m := range cat.Models {
		names = append(names, m.Name)
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(names, func(name string) bool {
		again := seen[name]
		seen[name] = true
		return again || printable(name) != name
	})
}

// Choice is a model or a preset, and an effort that it supports.
type Choice struct {
	answering             // Its name is as the caller wrote it.
	model, preset, effort string
}

// Choose resolves an alias, preset or model id, and maps effort, which may be
// empty, to the nearest that the model has. It refuses what the catalogue rules
// out, because the site would take the prompt, bill for it and answer with
// another model or not at all.
func (c *Client) Choose(ctx context.Context, name, effort string, images bool) (Choice, error) {
	if effort != "" && !slices.Contains(Efforts(), effort) {
		known := strings.Join(Efforts(), ", ")
		return Choice{}, c.errorf(session.ErrBadRequest, "the effort %.40q is not one of %s", effort, known)
	}
	name = cmp.Or(name, DefaultModel)
	aliases := c.aliases()
	target := cmp.Or(aliases[name], name)
	target = cmp.Or(aliases[target], target) // an alias may name a predefined one
	knownPreset := slices.Contains(presets(), target)
	if knownPreset && effort == "" {
		p, _ := c.glanceAtCatalogue(ctx).preset(target)
		return Choice{answering: answering{name, p.models()}, preset: target}, nil
	}
	cat, err := c.readCatalogue(ctx, target)
	if err != nil {
		return Choice{}, err
	}
	if p, listed := cat.preset(target); listed || knownPreset {
		behind := p.Text
		if images {
			behind = cmp.Or(p.Multimodal, p.Text)
		}
		return Choice{answering: answering{name, p.models()}, preset: target, effort: cat.effort(behind, effort)}, nil
	}
	m, listed := cat.model(target)
	if !listed && len(cat.Models) > 0 {
		return Choice{}, c.errorf(ErrUnknownModel, "the site has no model %.100q", target).
			WithHint("use one of %.2000s", strings.Join(c.names(cat), ", "))
	}
	if images && len(m.Inputs) > 0 && !slices.Contains(m.Inputs, "image") {
		return Choice{}, c.errorf(session.ErrBadRequest, "the model %q takes no images", target)
	}
	return Choice{answering: answering{name, []string{target}}, model: target, effort: cat.effort(target, effort)}, nil
}

// effort returns the named model's effort that is nearest to want; of two as
// near, the cheaper.
func (cat *catalogue) effort(name, want string) string {
	if want == "" {
		return ""
	}
	scale := Efforts()
	offered := scale[1 : len(scale)-1] // all that the site is known to take
	if m, ok := cat.model(name); ok {
		offered = m.Efforts
	}
	at := slices.Index(scale, want)
	for distance := range scale {
		for _, i := range []int{at - distance, at + distance} {
			if i >= 0 && i < len(scale) && slices.Contains(offered, scale[i]) {
				return scale[i]
			}
		}
	}
	return ""
}
