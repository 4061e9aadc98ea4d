-- Run by Paimon to make the fixtures, and by `skep sql`, which must write the same files and tables.
CREATE TABLE members (login STRING, karma INT, PRIMARY KEY (login) NOT ENFORCED);

CREATE TABLE shapes (
  id BIGINT NOT NULL COMMENT '编号',
  flag BOOLEAN, tiny TINYINT, small SMALLINT, ratio FLOAT, score DOUBLE, price DECIMAL(12, 3),
  code CHAR(3), wide CHAR(300), name VARCHAR(40), body VARCHAR(70000),
  digest BINARY(16), nonce VARBINARY(8), payload BYTES,
  born DATE, opens TIME, seen TIMESTAMP(3), sent TIMESTAMP_LTZ(6),
  tags ARRAY<STRING NOT NULL>, bag MULTISET<INT>, blobs MAP<STRING, BYTES>,
  home ROW<City STRING, spot ROW<x DOUBLE, y DOUBLE>, past ARRAY<ROW<zip INT>>>,
  dt STRING COMMENT 'the day', hr INT,
  PRIMARY KEY (id, dt, hr) NOT ENFORCED
) COMMENT 'every type' PARTITIONED BY (dt, hr) WITH (
  'connector' = 'paimon', 'bucket' = '2', 'bucket-key' = 'id', 'file.format' = 'avro',
  'metastore.partitioned-table' = 'true'
);

CREATE TABLE events (
  id INT,
  arrived AS PROCTIME(),
  ts TIMESTAMP(3),
  again AS ts COMMENT 'a copy',
  dt STRING,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH ('partition' = 'dt', 'primary-key' = 'id,dt');

CREATE TABLE tagged (id INT) WITH ('metastore.tag-to-partition' = 'dt');

CREATE TABLE draft (id INT, a INT, b STRING NOT NULL, c STRING, twin AS id, dt STRING)
  PARTITIONED BY (dt) WITH ('metastore.partitioned-table' = 'true', 'write-only' = 'true');
ALTER TABLE draft SET ('snapshot.time-retained' = '2 h');
ALTER TABLE draft MODIFY a BIGINT COMMENT 'wider';
ALTER TABLE draft MODIFY b STRING;
ALTER TABLE draft RENAME c TO d;
ALTER TABLE draft ADD (e ROW<x INT, y ROW<z INT>> COMMENT 'new' AFTER a, f DATE FIRST);
ALTER TABLE draft MODIFY d STRING AFTER id;
ALTER TABLE draft DROP b;
ALTER TABLE draft RESET ('write-only');
ALTER TABLE draft RENAME TO evolved;
