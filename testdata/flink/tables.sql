-- The clauses of CREATE TABLE, and names.

CREATE TABLE OrderEvents (
  `orderId` BIGINT,
  `placed` TIMESTAMP(3) METADATA FROM 'timestamp',
  `offset` BIGINT METADATA VIRTUAL,
  WATERMARK FOR placed AS placed - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = '127.0.0.1:9',
  'format' = 'json', -- a comment may follow an option
  'json.ignore-parse-errors' = 'true'
);
--> orderevents flink.comment = ""
--> orderevents flink.connector = "kafka"
--> orderevents flink.format = "json"
--> orderevents flink.json.ignore-parse-errors = "true"
--> orderevents flink.properties.bootstrap.servers = "127.0.0.1:9"
--> orderevents flink.schema.0.data-type = "BIGINT"
--> orderevents flink.schema.0.name = "orderId"
--> orderevents flink.schema.1.data-type = "TIMESTAMP(3)"
--> orderevents flink.schema.1.metadata = "timestamp"
--> orderevents flink.schema.1.name = "placed"
--> orderevents flink.schema.1.virtual = "false"
--> orderevents flink.schema.2.data-type = "BIGINT"
--> orderevents flink.schema.2.metadata = "offset"
--> orderevents flink.schema.2.name = "offset"
--> orderevents flink.schema.2.virtual = "true"
--> orderevents flink.schema.watermark.0.rowtime = "placed"
--> orderevents flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> orderevents flink.schema.watermark.0.strategy.expr = "`placed` - INTERVAL '5' SECOND"
--> orderevents flink.topic = "orders"

CREATE TABLE orderevents (a INT) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE IF NOT EXISTS ORDEREVENTS (a INT) WITH ('connector' = 'datagen');

create table page_views (
  region string comment 'where, or ''unknown''',
  `数量` bigint comment '件数 😀',
  headers map<string, bytes> metadata comment '',
  primary key (region) not enforced
) comment 'Views by region' with ('connector' = 'upsert-kafka', 'key.format' = 'avro');
--> page_views flink.comment = "Views by region"
--> page_views flink.connector = "upsert-kafka"
--> page_views flink.key.format = "avro"
--> page_views flink.schema.0.comment = "where, or 'unknown'"
--> page_views flink.schema.0.data-type = "VARCHAR(2147483647) NOT NULL"
--> page_views flink.schema.0.name = "region"
--> page_views flink.schema.1.comment = "件数 😀"
--> page_views flink.schema.1.data-type = "BIGINT"
--> page_views flink.schema.1.name = "数量"
--> page_views flink.schema.2.comment = ""
--> page_views flink.schema.2.data-type = "MAP<VARCHAR(2147483647), VARBINARY(2147483647)>"
--> page_views flink.schema.2.metadata = "headers"
--> page_views flink.schema.2.name = "headers"
--> page_views flink.schema.2.virtual = "false"
--> page_views flink.schema.primary-key.columns = "region"
--> page_views flink.schema.primary-key.name = "PK_region"

CREATE TABLE products_cdc (
  db_name STRING METADATA FROM 'database_name' VIRTUAL,
  op_ts TIMESTAMP_LTZ(3) METADATA FROM 'op_ts' VIRTUAL,
  id INT NOT NULL, /* the key */
  PRIMARY KEY(id) NOT ENFORCED // the same as MySQL's
) WITH (
  'connector' = 'mysql-cdc',
  'port' = '3306',
  'password' = 'it''s; a -- secret',
  'table-name' = 'products_\d+'
);
--> products_cdc flink.comment = ""
--> products_cdc flink.connector = "mysql-cdc"
--> products_cdc flink.password = "it's; a -- secret"
--> products_cdc flink.port = "3306"
--> products_cdc flink.schema.0.data-type = "VARCHAR(2147483647)"
--> products_cdc flink.schema.0.metadata = "database_name"
--> products_cdc flink.schema.0.name = "db_name"
--> products_cdc flink.schema.0.virtual = "true"
--> products_cdc flink.schema.1.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> products_cdc flink.schema.1.metadata = "op_ts"
--> products_cdc flink.schema.1.name = "op_ts"
--> products_cdc flink.schema.1.virtual = "true"
--> products_cdc flink.schema.2.data-type = "INT NOT NULL"
--> products_cdc flink.schema.2.name = "id"
--> products_cdc flink.schema.primary-key.columns = "id"
--> products_cdc flink.schema.primary-key.name = "PK_id"
--> products_cdc flink.table-name = "products_\\d+"

CREATE TABLE inline_key (id INT PRIMARY KEY NOT ENFORCED COMMENT 'the key', twice AS id * 2) WITH ('connector' = 'datagen');
--> inline_key flink.comment = ""
--> inline_key flink.connector = "datagen"
--> inline_key flink.schema.0.comment = "the key"
--> inline_key flink.schema.0.data-type = "INT NOT NULL"
--> inline_key flink.schema.0.name = "id"
--> inline_key flink.schema.1.data-type = "INT NOT NULL"
--> inline_key flink.schema.1.expr = "`id` * 2"
--> inline_key flink.schema.1.name = "twice"
--> inline_key flink.schema.primary-key.columns = "id"
--> inline_key flink.schema.primary-key.name = "PK_id"

CREATE TABLE named_inline_key (id INT CONSTRAINT `Key` PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'datagen');
--> named_inline_key flink.comment = ""
--> named_inline_key flink.connector = "datagen"
--> named_inline_key flink.schema.0.data-type = "INT NOT NULL"
--> named_inline_key flink.schema.0.name = "id"
--> named_inline_key flink.schema.primary-key.columns = "id"
--> named_inline_key flink.schema.primary-key.name = "Key"

CREATE TABLE wide_key (CONSTRAINT pk PRIMARY KEY (b, a) NOT ENFORCED, a INT, b STRING) WITH ('connector' = 'datagen');
--> wide_key flink.comment = ""
--> wide_key flink.connector = "datagen"
--> wide_key flink.schema.0.data-type = "INT NOT NULL"
--> wide_key flink.schema.0.name = "a"
--> wide_key flink.schema.1.data-type = "VARCHAR(2147483647) NOT NULL"
--> wide_key flink.schema.1.name = "b"
--> wide_key flink.schema.primary-key.columns = "b,a"
--> wide_key flink.schema.primary-key.name = "pk"

CREATE TABLE default_key_name (a INT, `B` STRING, PRIMARY KEY (a, B) NOT ENFORCED) WITH ('connector' = 'datagen');
--> default_key_name flink.comment = ""
--> default_key_name flink.connector = "datagen"
--> default_key_name flink.schema.0.data-type = "INT NOT NULL"
--> default_key_name flink.schema.0.name = "a"
--> default_key_name flink.schema.1.data-type = "VARCHAR(2147483647) NOT NULL"
--> default_key_name flink.schema.1.name = "B"
--> default_key_name flink.schema.primary-key.columns = "a,B"
--> default_key_name flink.schema.primary-key.name = "PK_a_B"

CREATE TABLE partitioned (dt STRING, a INT, hr INT) PARTITIONED BY (hr, dt)
WITH ('connector' = 'filesystem', 'path' = 'file:///data', 'format' = 'csv');
--> partitioned flink.comment = ""
--> partitioned flink.connector = "filesystem"
--> partitioned flink.format = "csv"
--> partitioned flink.partition.keys.0.name = "hr"
--> partitioned flink.partition.keys.1.name = "dt"
--> partitioned flink.path = "file:///data"
--> partitioned flink.schema.0.data-type = "VARCHAR(2147483647)"
--> partitioned flink.schema.0.name = "dt"
--> partitioned flink.schema.1.data-type = "INT"
--> partitioned flink.schema.1.name = "a"
--> partitioned flink.schema.2.data-type = "INT"
--> partitioned flink.schema.2.name = "hr"

CREATE TABLE bucketed (a INT) DISTRIBUTED BY HASH(a) INTO 4 BUCKETS WITH ('connector' = 'datagen');
--> bucketed flink.comment = ""
--> bucketed flink.connector = "datagen"
--> bucketed flink.schema.0.data-type = "INT"
--> bucketed flink.schema.0.name = "a"

CREATE TABLE cases (a INT, A INT, _b INT, c$d INT, `select` INT, `e.f g` INT) WITH ('connector' = 'datagen');
--> cases flink.comment = ""
--> cases flink.connector = "datagen"
--> cases flink.schema.0.data-type = "INT"
--> cases flink.schema.0.name = "a"
--> cases flink.schema.1.data-type = "INT"
--> cases flink.schema.1.name = "A"
--> cases flink.schema.2.data-type = "INT"
--> cases flink.schema.2.name = "_b"
--> cases flink.schema.3.data-type = "INT"
--> cases flink.schema.3.name = "c$d"
--> cases flink.schema.4.data-type = "INT"
--> cases flink.schema.4.name = "select"
--> cases flink.schema.5.data-type = "INT"
--> cases flink.schema.5.name = "e.f g"

CREATE TABLE twelve (c0 INT, c1 INT, c2 INT, c3 INT, c4 INT, c5 INT, c6 INT, c7 INT, c8 INT, c9 INT, c10 INT, c11 INT)
WITH ('connector' = 'datagen');
--> twelve flink.comment = ""
--> twelve flink.connector = "datagen"
--> twelve flink.schema.0.data-type = "INT"
--> twelve flink.schema.0.name = "c0"
--> twelve flink.schema.1.data-type = "INT"
--> twelve flink.schema.1.name = "c1"
--> twelve flink.schema.10.data-type = "INT"
--> twelve flink.schema.10.name = "c10"
--> twelve flink.schema.11.data-type = "INT"
--> twelve flink.schema.11.name = "c11"
--> twelve flink.schema.2.data-type = "INT"
--> twelve flink.schema.2.name = "c2"
--> twelve flink.schema.3.data-type = "INT"
--> twelve flink.schema.3.name = "c3"
--> twelve flink.schema.4.data-type = "INT"
--> twelve flink.schema.4.name = "c4"
--> twelve flink.schema.5.data-type = "INT"
--> twelve flink.schema.5.name = "c5"
--> twelve flink.schema.6.data-type = "INT"
--> twelve flink.schema.6.name = "c6"
--> twelve flink.schema.7.data-type = "INT"
--> twelve flink.schema.7.name = "c7"
--> twelve flink.schema.8.data-type = "INT"
--> twelve flink.schema.8.name = "c8"
--> twelve flink.schema.9.data-type = "INT"
--> twelve flink.schema.9.name = "c9"

CREATE TABLE odd_options (a INT) WITH (
  'connector' = 'x', 'Empty' = '', 'twice' = '1', 'twice' = '2', 'tab' = '\t', 'soh' = U&'\0001',
  'joined' = 'a'
    'b', 'lines' = 'a
b', 'flink.nested' = '中'
);
--> odd_options flink.Empty = ""
--> odd_options flink.comment = ""
--> odd_options flink.connector = "x"
--> odd_options flink.flink.nested = "中"
--> odd_options flink.joined = "ab"
--> odd_options flink.lines = "a\nb"
--> odd_options flink.schema.0.data-type = "INT"
--> odd_options flink.schema.0.name = "a"
--> odd_options flink.soh = "\u0001"
--> odd_options flink.tab = "\\t"
--> odd_options flink.twice = "2"

CREATE TABLE reserved_options (a INT) WITH ('connector' = 'x', 'comment' = 'from an option', 'is_generic' = 'false');
--> reserved_options flink.comment = "from an option"
--> reserved_options flink.connector = "x"
--> reserved_options flink.is_generic = "false"
--> reserved_options flink.schema.0.data-type = "INT"
--> reserved_options flink.schema.0.name = "a"

CREATE TABLE legacy (a INT) WITH ('connector.type' = 'kafka', 'connector.version' = 'universal');
--> legacy flink.comment = ""
--> legacy flink.connector.type = "kafka"
--> legacy flink.connector.version = "universal"
--> legacy flink.schema.0.data-type = "INT"
--> legacy flink.schema.0.name = "a"

CREATE TABLE lake (a INT) WITH ('connector' = 'paimon', 'path' = 'file:///lake/t');
--> lake flink.comment = ""
--> lake flink.connector = "paimon"
--> lake flink.path = "file:///lake/t"
--> lake flink.schema.0.data-type = "INT"
--> lake flink.schema.0.name = "a"

CREATE TABLE no_columns WITH ('connector' = 'print');
--> no_columns flink.comment = ""
--> no_columns flink.connector = "print"

CREATE TABLE flink_tables.two_parts (a INT) WITH ('connector' = 'datagen');
--> two_parts flink.comment = ""
--> two_parts flink.connector = "datagen"
--> two_parts flink.schema.0.data-type = "INT"
--> two_parts flink.schema.0.name = "a"

CREATE TABLE `hive`.`flink_tables`.`three_parts` (a INT) WITH ('connector' = 'datagen');
--> three_parts flink.comment = ""
--> three_parts flink.connector = "datagen"
--> three_parts flink.schema.0.data-type = "INT"
--> three_parts flink.schema.0.name = "a"

CREATE TABLE hive_text (a INT, b ARRAY<STRING>, dt STRING) COMMENT 'For Hive' PARTITIONED BY (dt)
WITH ('connector' = 'hive', 'sink.partition-commit.policy.kind' = 'metastore');
--> hive_text (cols) = "a int, b array<string>, dt string"
--> hive_text bucketing_version = "2"
--> hive_text comment = "For Hive"
--> hive_text sink.partition-commit.policy.kind = "metastore"

CREATE TABLE hive_orc (a DECIMAL(7, 2), b TIMESTAMP(9), c ROW<x VARCHAR(9), y BYTES>)
WITH ('connector' = 'hive', 'hive.storage.file-format' = 'orc');
--> hive_orc (cols) = "a decimal(7,2), b timestamp, c struct<x:varchar(9),y:binary>"
--> hive_orc bucketing_version = "2"
--> hive_orc comment = ""

DROP TABLE two_parts;
--> two_parts flink.comment = null
--> two_parts flink.connector = null
--> two_parts flink.schema.0.data-type = null
--> two_parts flink.schema.0.name = null

DROP TABLE two_parts;
--> refused

DROP TABLE IF EXISTS two_parts;

CREATE TABLE nowhere.refused (a INT) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, a STRING) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT PRIMARY KEY) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, UNIQUE (a) NOT ENFORCED) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, PRIMARY KEY (A) NOT ENFORCED) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, b AS a, PRIMARY KEY (b) NOT ENFORCED) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT PRIMARY KEY NOT ENFORCED, b INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT METADATA FROM 'k', b INT METADATA FROM 'k') WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT,) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT) PARTITIONED BY (b) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, b AS a) PARTITIONED BY (b) WITH ('connector' = 'datagen');
--> refused
