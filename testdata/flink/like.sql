-- CREATE TABLE LIKE, with each merge option.

CREATE TABLE base (
  id INT COMMENT 'the key',
  ts TIMESTAMP(3),
  m STRING METADATA VIRTUAL,
  c AS id + 1,
  WATERMARK FOR ts AS ts,
  PRIMARY KEY (id) NOT ENFORCED
) COMMENT 'not inherited' PARTITIONED BY (id) WITH ('connector' = 'x', 'a' = '1');
--> base flink.a = "1"
--> base flink.comment = "not inherited"
--> base flink.connector = "x"
--> base flink.partition.keys.0.name = "id"
--> base flink.schema.0.comment = "the key"
--> base flink.schema.0.data-type = "INT NOT NULL"
--> base flink.schema.0.name = "id"
--> base flink.schema.1.data-type = "TIMESTAMP(3)"
--> base flink.schema.1.name = "ts"
--> base flink.schema.2.data-type = "VARCHAR(2147483647)"
--> base flink.schema.2.metadata = "m"
--> base flink.schema.2.name = "m"
--> base flink.schema.2.virtual = "true"
--> base flink.schema.3.data-type = "INT NOT NULL"
--> base flink.schema.3.expr = "`id` + 1"
--> base flink.schema.3.name = "c"
--> base flink.schema.primary-key.columns = "id"
--> base flink.schema.primary-key.name = "PK_id"
--> base flink.schema.watermark.0.rowtime = "ts"
--> base flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> base flink.schema.watermark.0.strategy.expr = "`ts`"

CREATE TABLE copied LIKE base;
--> copied flink.a = "1"
--> copied flink.comment = ""
--> copied flink.connector = "x"
--> copied flink.partition.keys.0.name = "id"
--> copied flink.schema.0.comment = "the key"
--> copied flink.schema.0.data-type = "INT NOT NULL"
--> copied flink.schema.0.name = "id"
--> copied flink.schema.1.data-type = "TIMESTAMP(3)"
--> copied flink.schema.1.name = "ts"
--> copied flink.schema.2.data-type = "VARCHAR(2147483647)"
--> copied flink.schema.2.metadata = "m"
--> copied flink.schema.2.name = "m"
--> copied flink.schema.2.virtual = "true"
--> copied flink.schema.3.data-type = "INT NOT NULL"
--> copied flink.schema.3.expr = "`id` + 1"
--> copied flink.schema.3.name = "c"
--> copied flink.schema.primary-key.columns = "id"
--> copied flink.schema.primary-key.name = "PK_id"
--> copied flink.schema.watermark.0.rowtime = "ts"
--> copied flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> copied flink.schema.watermark.0.strategy.expr = "`ts`"

CREATE TABLE extended_copy (n BIGINT, d AS n * id) COMMENT 'mine' WITH ('a' = '2', 'b' = '3') LIKE base;
--> extended_copy flink.a = "2"
--> extended_copy flink.b = "3"
--> extended_copy flink.comment = "mine"
--> extended_copy flink.connector = "x"
--> extended_copy flink.partition.keys.0.name = "id"
--> extended_copy flink.schema.0.comment = "the key"
--> extended_copy flink.schema.0.data-type = "INT NOT NULL"
--> extended_copy flink.schema.0.name = "id"
--> extended_copy flink.schema.1.data-type = "TIMESTAMP(3)"
--> extended_copy flink.schema.1.name = "ts"
--> extended_copy flink.schema.2.data-type = "VARCHAR(2147483647)"
--> extended_copy flink.schema.2.metadata = "m"
--> extended_copy flink.schema.2.name = "m"
--> extended_copy flink.schema.2.virtual = "true"
--> extended_copy flink.schema.3.data-type = "INT NOT NULL"
--> extended_copy flink.schema.3.expr = "`id` + 1"
--> extended_copy flink.schema.3.name = "c"
--> extended_copy flink.schema.4.data-type = "BIGINT"
--> extended_copy flink.schema.4.name = "n"
--> extended_copy flink.schema.5.data-type = "BIGINT"
--> extended_copy flink.schema.5.expr = "`n` * `id`"
--> extended_copy flink.schema.5.name = "d"
--> extended_copy flink.schema.primary-key.columns = "id"
--> extended_copy flink.schema.primary-key.name = "PK_id"
--> extended_copy flink.schema.watermark.0.rowtime = "ts"
--> extended_copy flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> extended_copy flink.schema.watermark.0.strategy.expr = "`ts`"

CREATE TABLE bare WITH ('connector' = 'print') LIKE base (EXCLUDING ALL);
--> bare flink.comment = ""
--> bare flink.connector = "print"
--> bare flink.partition.keys.0.name = "id"
--> bare flink.schema.0.comment = "the key"
--> bare flink.schema.0.data-type = "INT NOT NULL"
--> bare flink.schema.0.name = "id"
--> bare flink.schema.1.data-type = "TIMESTAMP(3)"
--> bare flink.schema.1.name = "ts"

CREATE TABLE generated_only WITH ('connector' = 'print') LIKE base (INCLUDING GENERATED EXCLUDING ALL);
--> generated_only flink.comment = ""
--> generated_only flink.connector = "print"
--> generated_only flink.partition.keys.0.name = "id"
--> generated_only flink.schema.0.comment = "the key"
--> generated_only flink.schema.0.data-type = "INT NOT NULL"
--> generated_only flink.schema.0.name = "id"
--> generated_only flink.schema.1.data-type = "TIMESTAMP(3)"
--> generated_only flink.schema.1.name = "ts"
--> generated_only flink.schema.2.data-type = "INT NOT NULL"
--> generated_only flink.schema.2.expr = "`id` + 1"
--> generated_only flink.schema.2.name = "c"

CREATE TABLE overwritten (c AS id * 2, m INT METADATA FROM 'k', WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE)
LIKE base (OVERWRITING GENERATED OVERWRITING METADATA OVERWRITING WATERMARKS);
--> overwritten flink.a = "1"
--> overwritten flink.comment = ""
--> overwritten flink.connector = "x"
--> overwritten flink.partition.keys.0.name = "id"
--> overwritten flink.schema.0.comment = "the key"
--> overwritten flink.schema.0.data-type = "INT NOT NULL"
--> overwritten flink.schema.0.name = "id"
--> overwritten flink.schema.1.data-type = "TIMESTAMP(3)"
--> overwritten flink.schema.1.name = "ts"
--> overwritten flink.schema.2.data-type = "INT"
--> overwritten flink.schema.2.metadata = "k"
--> overwritten flink.schema.2.name = "m"
--> overwritten flink.schema.2.virtual = "false"
--> overwritten flink.schema.3.data-type = "INT NOT NULL"
--> overwritten flink.schema.3.expr = "`id` * 2"
--> overwritten flink.schema.3.name = "c"
--> overwritten flink.schema.primary-key.columns = "id"
--> overwritten flink.schema.primary-key.name = "PK_id"
--> overwritten flink.schema.watermark.0.rowtime = "ts"
--> overwritten flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> overwritten flink.schema.watermark.0.strategy.expr = "`ts` - INTERVAL '1' MINUTE"

CREATE TABLE rekeyed (k STRING, PRIMARY KEY (k) NOT ENFORCED) PARTITIONED BY (k)
LIKE base (EXCLUDING CONSTRAINTS EXCLUDING PARTITIONS EXCLUDING METADATA EXCLUDING WATERMARKS);
--> rekeyed flink.a = "1"
--> rekeyed flink.comment = ""
--> rekeyed flink.connector = "x"
--> rekeyed flink.partition.keys.0.name = "k"
--> rekeyed flink.schema.0.comment = "the key"
--> rekeyed flink.schema.0.data-type = "INT NOT NULL"
--> rekeyed flink.schema.0.name = "id"
--> rekeyed flink.schema.1.data-type = "TIMESTAMP(3)"
--> rekeyed flink.schema.1.name = "ts"
--> rekeyed flink.schema.2.data-type = "INT NOT NULL"
--> rekeyed flink.schema.2.expr = "`id` + 1"
--> rekeyed flink.schema.2.name = "c"
--> rekeyed flink.schema.3.data-type = "VARCHAR(2147483647) NOT NULL"
--> rekeyed flink.schema.3.name = "k"
--> rekeyed flink.schema.primary-key.columns = "k"
--> rekeyed flink.schema.primary-key.name = "PK_k"

CREATE TABLE with_options WITH ('b' = '2') LIKE hive.flink_like.bare (INCLUDING OPTIONS);
--> with_options flink.b = "2"
--> with_options flink.comment = ""
--> with_options flink.connector = "print"
--> with_options flink.partition.keys.0.name = "id"
--> with_options flink.schema.0.comment = "the key"
--> with_options flink.schema.0.data-type = "INT NOT NULL"
--> with_options flink.schema.0.name = "id"
--> with_options flink.schema.1.data-type = "TIMESTAMP(3)"
--> with_options flink.schema.1.name = "ts"

CREATE TABLE refused WITH ('a' = '2') LIKE base (INCLUDING OPTIONS);
--> refused

CREATE TABLE refused (id INT) LIKE base;
--> refused

CREATE TABLE refused (c AS id) LIKE base;
--> refused

CREATE TABLE refused (m AS id) LIKE base (OVERWRITING GENERATED);
--> refused

CREATE TABLE refused (WATERMARK FOR ts AS ts) LIKE base;
--> refused

CREATE TABLE refused (k INT PRIMARY KEY NOT ENFORCED) LIKE base;
--> refused

CREATE TABLE refused PARTITIONED BY (ts) LIKE base;
--> refused

CREATE TABLE refused LIKE base (OVERWRITING CONSTRAINTS);
--> refused

CREATE TABLE refused LIKE missing;
--> refused
