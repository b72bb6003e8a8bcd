package s3

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/policy"
)

// A store is the storage of one input or output.
type store struct {
	config Config
	bucket *bucket // set by List
	cache  storage.Cache
}

func (s *store) List(ctx context.Context, search storage.Search) (_ []storage.Entry, err error) {
	if err := CheckPath(search.Pattern, false); err != nil {
		return nil, err
	}
	var key string
	whole := storage.Entry{Name: search.Pattern}
	if s.bucket, key, err = s.config.connect(search.Pattern); err != nil {
		return nil, whole.Explain(err)
	}
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, s.refuseFolder(search)
	}
	object, err := s.bucket.stat(ctx, key)
	switch {
	case err == nil && object.Size == 0 && s.hasBelow(ctx, key): // some stores pass a folder off as an empty object
		return nil, s.refuseFolder(search)
	case err == nil:
		return []storage.Entry{s.entryOf(object)}, nil
	case storage.IsGlob(key) && policy.IsPermanent(err):
		return s.glob(ctx, key, search)
	case hasCode(err, "NoSuchKey"):
		return nil, s.explainMissing(ctx, key, search, err)
	}
	return nil, whole.Explain(err)
}

func (s *store) entryOf(object minio.ObjectInfo) storage.Entry {
	return storage.Entry{Name: s.bucket.pathOf(object.Key), Path: object.Key, Size: object.Size, Tag: object.ETag}
}

func (s *store) hasBelow(ctx context.Context, key string) (found bool) {
	_ = s.bucket.list(ctx, key+"/", func(minio.ObjectInfo) bool { // a reader need not be allowed to list
		found = true
		return false
	})
	return found
}

func (s *store) refuseFolder(search storage.Search) error {
	return s.config.refusef(search.Pattern+" is a folder", "name a file, or a glob such as %s/*.%s",
		strings.TrimSuffix(search.Pattern, "/"), search.Extension)
}

func (s *store) explainMissing(ctx context.Context, key string, search storage.Search, missing error) error {
	if s.hasBelow(ctx, key) {
		return s.refuseFolder(search)
	}
	const mostCompared = 1000
	folder, name := path.Split(key)
	var siblings []string
	_ = s.bucket.list(ctx, folder, func(object minio.ObjectInfo) bool { // without them there is just no suggestion
		siblings = append(siblings, strings.TrimPrefix(object.Key, folder))
		return len(siblings) < mostCompared
	})
	return fmt.Errorf("%w%s", storage.Entry{Name: search.Pattern}.Explain(missing), storage.SuggestFile(name, siblings))
}

// glob lists only the folders that the pattern leads through. As in a shell, a hidden file must be asked for.
func (s *store) glob(ctx context.Context, key string, search storage.Search) (entries []storage.Entry, _ error) {
	matches, err := s.expand(ctx, "", key)
	if err == nil && matches == nil && !storage.IsValidGlob(key) {
		return nil, s.config.refusef(search.Pattern+" is neither an object nor a valid glob", "check its brackets")
	}
	if err != nil {
		return nil, storage.Entry{Name: search.Pattern}.Explain(err)
	}
	isHidden := func(key string) bool { return strings.HasPrefix(path.Base(key), ".") }
	for _, object := range matches {
		entry := s.entryOf(object)
		if isHidden(object.Key) && !isHidden(key) || search.Skip != nil && search.Skip(entry.Name) {
			continue
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, &fault.Error{
			Kind: fault.Invalid, Cause: "no object matches " + search.Pattern, Cure: "check the pattern (* does not match /)",
			Err: fs.ErrNotExist,
		}
	}
	return entries, nil
}

// expand returns the objects below a folder that the rest of a pattern matches, in order of name.
func (s *store) expand(ctx context.Context, folder, pattern string) (objects []minio.ObjectInfo, _ error) {
	glob, rest, hasRest := strings.Cut(pattern, "/")
	wild := strings.IndexAny(glob, `*?[\`)
	if wild < 0 && hasRest {
		return s.expand(ctx, folder+glob+"/", rest)
	}
	if wild < 0 {
		wild = len(glob)
	}
	found := map[string]minio.ObjectInfo{}
	err := s.bucket.list(ctx, folder+glob[:wild], func(object minio.ObjectInfo) bool {
		name, isFolder := strings.CutSuffix(strings.TrimPrefix(object.Key, folder), "/")
		if isFolder == hasRest && object.Key != folder {
			found[name] = object
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	for _, name := range storage.MatchNames(glob, slices.Sorted(maps.Keys(found))) {
		below := []minio.ObjectInfo{found[name]}
		if hasRest {
			if below, err = s.expand(ctx, folder+name+"/", rest); err != nil {
				return nil, err
			}
		}
		objects = append(objects, below...)
	}
	return objects, nil
}

// list visits the objects and folders whose keys begin with a prefix, page by page. After a failure it begins again.
func (b *bucket) list(ctx context.Context, prefix string, visit func(minio.ObjectInfo) (more bool)) error {
	return b.ask(ctx, func() error {
		for object := range b.client().ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix}) {
			if object.Err != nil || !visit(object) {
				return object.Err
			}
		}
		return ctx.Err() // which ends a listing as if it were whole
	})
}

func (b *bucket) stat(ctx context.Context, key string) (object minio.ObjectInfo, _ error) {
	err := b.ask(ctx, func() (err error) {
		object, err = b.client().StatObject(ctx, b.name, key, minio.StatObjectOptions{})
		if minio.ToErrorResponse(err).StatusCode/100 != 4 {
			return err
		}
		// The answer to HEAD has no body, so only GET can tell why.
		body, whole, _, err := b.client().GetObject(ctx, b.name, key, minio.GetObjectOptions{})
		if err == nil {
			object = whole
			body.Close()
		}
		return err
	})
	return object, err
}

func (s *store) Open(ctx context.Context, entry storage.Entry) (storage.File, error) {
	return s.cache.Open(ctx, entry, func(ctx context.Context, offset, size int64) (io.ReadCloser, error) {
		return s.bucket.fetch(ctx, entry, offset, size)
	}), nil
}

// fetch checks the answer as well as setting a condition, which not every store heeds.
func (b *bucket) fetch(ctx context.Context, entry storage.Entry, offset, size int64) (io.ReadCloser, error) {
	tag := strings.Trim(entry.Tag, `"`)
	var options minio.GetObjectOptions
	options.Set("If-Match", `"`+tag+`"`)
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+size-1))
	body, object, header, err := b.client().GetObject(ctx, b.name, entry.Path, options)
	switch minio.ToErrorResponse(err).Code {
	case "PreconditionFailed", "NoSuchKey", "InvalidRange":
		return nil, storage.Replaced(entry.Name)
	}
	if err != nil {
		return nil, b.explain(err)
	}
	isWhole := offset == 0 && object.Size == entry.Size
	switch {
	case object.ETag != tag:
		err = storage.Replaced(entry.Name)
	case !isWhole && header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", offset, offset+size-1, entry.Size):
		err = b.config.refusef("the store did not give the range that was asked for",
			"check %s, and any proxy before it", endpointKey)
	default:
		return body, nil
	}
	body.Close()
	return nil, err
}
