package chrome

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/domstorage"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/signedin/signedin/session"
)

//go:embed storage.js
var storageScript string

const storageBinding = "storageSeen"

// shelf is one area of one origin's storage.
type shelf struct {
	origin string
	area   session.Area
}

func shelfOf(item session.Item) shelf { return shelf{item.Origin, item.Area} }

// shelfAt names the storage of an event. That of a frame in another site's page
// has a longer key, which is no origin, and so it is never kept.
func shelfAt(id *domstorage.StorageID) shelf {
	s := shelf{strings.TrimSuffix(string(id.StorageKey), "/"), session.AreaSession}
	if id.IsLocalStorage {
		s.area = session.AreaLocal
	}
	return s
}

func (s shelf) id() *domstorage.StorageID {
	key := domstorage.SerializedStorageKey(s.origin + "/")
	return &domstorage.StorageID{StorageKey: key, IsLocalStorage: s.area == session.AreaLocal}
}

func inWebStorage(item session.Item) bool {
	return item.Area == session.AreaLocal || item.Area == session.AreaSession
}

// mirror is a copy of the tab's web storage that Chrome's events keep up to date.
// Chrome itself can be asked only about an origin that a responsive page shows.
type mirror struct {
	shelves map[shelf]map[string]string
	events  int
	// waiting are changes to origins that the tab was not showing.
	waiting session.Storage
}

func (m *mirror) set(s shelf, key, value string) {
	if len(key)+len(value) > session.MaxItemBytes {
		delete(m.shelves[s], key)
		return
	}
	if m.shelves[s] == nil {
		m.shelves[s] = map[string]string{}
	}
	m.shelves[s][key] = value
}

func (m *mirror) replace(s shelf, entries []domstorage.Item) {
	delete(m.shelves, s)
	for _, entry := range entries {
		m.set(s, entry[0], entry[1])
	}
}

// items returns everything, in a fixed order.
func (m *mirror) items() session.Storage {
	var items []session.Item
	for s, values := range m.shelves {
		for key, value := range values {
			items = append(items, session.Item{Origin: s.origin, Area: s.area, Key: key, Value: value})
		}
	}
	slices.SortFunc(items, func(a, b session.Item) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Area, b.Area), cmp.Compare(a.Key, b.Key))
	})
	return session.NewStorage(items...)
}

func (c *Chrome) onStorageEvent(event any) bool {
	m := &c.storage
	switch e := event.(type) {
	case *domstorage.EventDomStorageItemAdded:
		m.set(shelfAt(e.StorageID), e.Key, e.NewValue)
	case *domstorage.EventDomStorageItemUpdated:
		m.set(shelfAt(e.StorageID), e.Key, e.NewValue)
	case *domstorage.EventDomStorageItemRemoved:
		delete(m.shelves[shelfAt(e.StorageID)], e.Key)
	case *domstorage.EventDomStorageItemsCleared:
		delete(m.shelves, shelfAt(e.StorageID))
	case *runtime.EventBindingCalled:
		var report struct {
			Origin  string
			Entries []domstorage.Item
		}
		if e.Name != storageBinding || json.Unmarshal([]byte(e.Payload), &report) != nil {
			return false
		}
		m.replace(shelf{report.Origin, session.AreaLocal}, report.Entries)
	default:
		return false
	}
	m.events++
	return true
}

// mirrorStorage starts the events that the mirror lives on.
func mirrorStorage(ctx context.Context, p *process) error {
	if _, err := cdp.Call(ctx, p, domstorage.Enable, cdp.Empty{}); err != nil {
		return err
	}
	return addScript(ctx, p, storageBinding, storageScript)
}

// rereadStorage asks Chrome for the storage of an origin that the tab shows.
// No event tells of what another tab or a Clear-Site-Data header did to it.
func (c *Chrome) rereadStorage(ctx context.Context, origin string) {
	for _, s := range []shelf{{origin, session.AreaLocal}, {origin, session.AreaSession}} {
		c.mu.Lock()
		before := c.storage.events
		c.mu.Unlock()
		params := domstorage.GetDOMStorageItemsParams{StorageID: s.id()}
		got, err := cdp.Call(ctx, c.tab, domstorage.GetDOMStorageItems, params)
		if err != nil {
			return // the page has moved on, and the mirror is the best there is
		}
		c.mu.Lock()
		if c.storage.events == before { // or else the answer may be older than the mirror
			c.storage.replace(s, got.Entries)
		}
		c.mu.Unlock()
	}
}

// seedStorage writes items from a blank page of each origin, which never reaches
// the network. The site's own scripts then find them, and may remove them for good.
func (c *Chrome) seedStorage(ctx context.Context, storage session.Storage) error {
	byOrigin := map[string][]session.Item{}
	for _, item := range storage.Filter(inWebStorage).Items() {
		byOrigin[item.Origin] = append(byOrigin[item.Origin], item)
	}
	if len(byOrigin) == 0 {
		return nil
	}
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		if err := c.showBlank(ctx, origin); err != nil {
			return err
		}
		for _, item := range byOrigin[origin] {
			id := shelfOf(item).id()
			params := domstorage.SetDOMStorageItemParams{StorageID: id, Key: item.Key, Value: item.Value}
			if _, err := cdp.Call(ctx, c.tab, domstorage.SetDOMStorageItem, params); err != nil {
				return err
			}
		}
	}
	_, err := cdp.Call(ctx, c.tab, page.ResetNavigationHistory, cdp.Empty{})
	if err != nil {
		return ctx.Err() // a blank page in the history does no harm
	}
	return nil
}

// changeStorage sets items, and removes those with no value. Chrome can do that
// only for an origin that the tab shows, so the rest wait for the next page.
func (c *Chrome) changeStorage(ctx context.Context, changes session.Storage) {
	for _, item := range changes.Items() {
		var err error
		if inWebStorage(item) {
			err = c.writeItem(ctx, item)
		}
		c.mu.Lock()
		if err != nil {
			c.storage.waiting = c.storage.waiting.Merge(session.NewStorage(item))
		}
		if item.Value == "" {
			delete(c.storage.shelves[shelfOf(item)], item.Key)
		} else {
			c.storage.set(shelfOf(item), item.Key, item.Value)
		}
		c.mu.Unlock()
	}
}

func (c *Chrome) writeItem(ctx context.Context, item session.Item) error {
	id := shelfOf(item).id()
	if item.Value == "" {
		params := domstorage.RemoveDOMStorageItemParams{StorageID: id, Key: item.Key}
		_, err := cdp.Call(ctx, c.tab, domstorage.RemoveDOMStorageItem, params)
		return err
	}
	params := domstorage.SetDOMStorageItemParams{StorageID: id, Key: item.Key, Value: item.Value}
	_, err := cdp.Call(ctx, c.tab, domstorage.SetDOMStorageItem, params)
	return err
}

// writeWaiting tries the waiting changes again. The caller holds the lock.
func (c *Chrome) writeWaiting() {
	waiting := c.storage.waiting
	if waiting.Len() > 0 {
		c.storage.waiting = session.Storage{}
		c.replies.Go(func() { c.changeStorage(c.life, waiting) })
	}
}
