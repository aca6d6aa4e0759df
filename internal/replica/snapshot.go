package replica

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/archive"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// SnapshotPath is where a center serves its database to its peers.
	SnapshotPath = "/peer/snapshot"
	// PassHeader carries a peer's proof that it has the cluster key.
	PassHeader = "Configcenter-Peer"

	passLabel    = "peer"
	passLifetime = 5 * time.Minute
	copyPatience = 30 * time.Minute
)

var peerClient = &http.Client{
	Timeout: copyPatience,
	Transport: &http.Transport{
		DisableKeepAlives: true, ResponseHeaderTimeout: copyPatience / 10,
		// The cluster key encrypts the copy and proves its sender, so the certificate adds nothing.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	},
}

// CheckPass fails unless pass was made lately by a holder of the cluster key.
func (r *Replica) CheckPass(pass string) error {
	var made time.Time
	if text, err := r.Keys.Open(passLabel, pass); err != nil || made.UnmarshalText(text) != nil || time.Since(made).Abs() > passLifetime {
		return model.Errorf(model.Unauthenticated, "only a center with the cluster key and the right time may copy the database")
	}
	return nil
}

// WriteSnapshot archives a copy of the database. add, unless nil, first puts more files in the archive's folder.
func (r *Replica) WriteSnapshot(ctx context.Context, w io.Writer, add func(dir string) error) error {
	dir, err := r.Store.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if add != nil {
		if err := add(dir); err != nil {
			return err
		}
	}
	if err := r.Store.CopyTo(ctx, filepath.Join(dir, archive.Database)); err != nil {
		return err
	}
	return archive.Write(w, r.Keys, dir)
}

// copyFromPeer replaces this center's state with that of a peer which is further than cursor.
func (r *Replica) copyFromPeer(ctx context.Context, journal zksync.Journal, cursor store.Cursor) error {
	members, err := journal.Members(ctx, nil)
	if err != nil {
		return err
	}
	slices.SortFunc(members, func(a, b zksync.Member) int { return cmp.Compare(b.Position, a.Position) })
	failure := errors.New("none that is running is further")
	for _, member := range members {
		if member.ID == r.ID || member.Position <= cursor.Position || !Online(member) {
			continue
		}
		if failure = r.copyFrom(ctx, member.URL); failure == nil {
			r.Logger.Info("copied a peer's database", "peer", member.ID)
			r.Applied(nil)
			return nil
		} else if errors.Is(failure, store.ErrOutOfOrder) {
			return diverged(cursor.Position)
		}
	}
	return model.Errorf(model.Unavailable, "this center is at entry %d, the journal no longer reaches back that far, and no peer's "+
		"database could be copied: %v. Start a peer and check its --advertise, or restore a newer backup", cursor.Position, failure)
}

func (r *Replica) copyFrom(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+SnapshotPath, nil)
	if err != nil {
		return err
	}
	request.Header.Set(PassHeader, r.Keys.Seal(passLabel, []byte(time.Now().Format(time.RFC3339))))
	response, err := peerClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	dir, err := r.Store.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := archive.Read(response.Body, r.Keys, dir); err != nil {
		return err
	}
	return r.Store.Adopt(ctx, filepath.Join(dir, archive.Database))
}
