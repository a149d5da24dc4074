package openai

import (
	"context"
	"net/http"
	"slices"

	"github.com/signedin/signedin/internal/chat/conol"
	"github.com/signedin/signedin/session"
)

type modelList struct {
	Object string      `json:"object"`
	Data   []modelCard `json:"data"`
}

type modelCard struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"` // not known
	OwnedBy string `json:"owned_by"`
}

// Models serves GET /models.
func (h *Handler) Models(w http.ResponseWriter, r *http.Request) {
	cards, err := h.modelCards(r.Context())
	if err != nil {
		WriteError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, modelList{Object: "list", Data: cards})
}

// Model serves GET /models/ID.
func (h *Handler) Model(w http.ResponseWriter, r *http.Request, id string) {
	cards, err := h.modelCards(r.Context())
	if err != nil {
		WriteError(w, err)
		return
	}
	i := slices.IndexFunc(cards, func(card modelCard) bool { return card.ID == id })
	if i < 0 {
		WriteError(w, session.Errorf(conol.ErrUnknownModel, "%s: the site has no model %.100q", h.site.Name(), id))
		return
	}
	writeJSON(w, http.StatusOK, cards[i])
}

func (h *Handler) modelCards(ctx context.Context) ([]modelCard, error) {
	ctx, claim, err := h.budget.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer claim.Close()
	names, err := h.site.Models(ctx)
	if err != nil {
		return nil, err
	}
	var cards []modelCard
	for _, name := range names {
		cards = append(cards, modelCard{ID: name, Object: "model", OwnedBy: h.site.Name()})
	}
	return cards, nil
}
