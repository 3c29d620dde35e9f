-- opar's tables. `opar-fleet create` runs this on each node of the cluster named "opar".
--
-- Rows go in under a random load number, and count only once that number is in `loads`. So an
-- interrupted load counts for nothing, and of several loads of one recording exactly one counts.

CREATE DATABASE IF NOT EXISTS opar;

CREATE TABLE IF NOT EXISTS opar.loads_shard (
    load UInt64,
    recording String,   -- as in the export; where that has none, the same as archive
    archive String,     -- the SHA-256 of the file; of a piece, its id, and its size if unfinished
    path String,
    samples Int64,
    detail Int64,       -- the named frames and known lines of all its samples
    loaded UInt64       -- nanoseconds since 1970
) ENGINE = MergeTree ORDER BY recording;

-- The loads of one archive are in one block of one shard, and so arrive together or not at all.
CREATE TABLE IF NOT EXISTS opar.loads AS opar.loads_shard
ENGINE = Distributed(opar, opar, loads_shard, cityHash64(archive));

-- The binaries of stores' pieces, so that one piece's files can name another's code.
CREATE TABLE IF NOT EXISTS opar.objects_shard (
    load UInt64,
    archive String,
    path String,        -- in hex
    build_id String,
    held UInt8,         -- what the piece has: 1 for the binary, plus 2 for its source lines
    named UInt8         -- likewise, what it was loaded with
) ENGINE = MergeTree ORDER BY (build_id, archive);

CREATE TABLE IF NOT EXISTS opar.objects AS opar.objects_shard
ENGINE = Distributed(opar, opar, objects_shard, cityHash64(archive));

CREATE TABLE IF NOT EXISTS opar.rows_shard (
    load UInt64,
    time DateTime('UTC'),   -- 1970 for samples without a time
    host String,
    label_keys Array(String),
    label_values Array(String),
    process String,
    pid Int32,
    thread String,
    event String,
    unit String,
    stack String,
    function String,
    object String,
    file String,
    line UInt32,
    samples Int64,
    weight Int64
) ENGINE = MergeTree PARTITION BY toYYYYMMDD(time) ORDER BY (event, process, stack, time);

CREATE TABLE IF NOT EXISTS opar.rows AS opar.rows_shard
ENGINE = Distributed(opar, opar, rows_shard, intHash64(load));

-- Loading a file again replaces it. Of the files that hold one recording, that with most samples
-- counts, then the best named, then the latest.
CREATE VIEW IF NOT EXISTS opar.samples_shard AS
SELECT * FROM opar.rows_shard
WHERE load IN (
    SELECT argMax(load, (samples, detail, loaded, load))
    FROM (SELECT * FROM opar.loads ORDER BY loaded DESC, load DESC LIMIT 1 BY recording, archive)
    GROUP BY recording);

-- The table to query.
CREATE TABLE IF NOT EXISTS opar.samples AS opar.rows_shard
ENGINE = Distributed(opar, opar, samples_shard);
