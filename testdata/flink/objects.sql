-- Views, functions and databases.

CREATE TABLE orders (id INT NOT NULL, buyer INT, total DECIMAL(10, 2)) WITH ('connector' = 'datagen', 'number-of-rows' = '3');
--> orders flink.comment = ""
--> orders flink.connector = "datagen"
--> orders flink.number-of-rows = "3"
--> orders flink.schema.0.data-type = "INT NOT NULL"
--> orders flink.schema.0.name = "id"
--> orders flink.schema.1.data-type = "INT"
--> orders flink.schema.1.name = "buyer"
--> orders flink.schema.2.data-type = "DECIMAL(10, 2)"
--> orders flink.schema.2.name = "total"

CREATE TABLE buyers (id INT NOT NULL, name STRING NOT NULL) WITH ('connector' = 'datagen', 'number-of-rows' = '3');
--> buyers flink.comment = ""
--> buyers flink.connector = "datagen"
--> buyers flink.number-of-rows = "3"
--> buyers flink.schema.0.data-type = "INT NOT NULL"
--> buyers flink.schema.0.name = "id"
--> buyers flink.schema.1.data-type = "VARCHAR(2147483647) NOT NULL"
--> buyers flink.schema.1.name = "name"

CREATE VIEW named (a, b) COMMENT 'Two columns' AS SELECT id, total * 2 FROM orders WHERE id > 0;
--> named flink.comment = "Two columns"
--> named flink.schema.0.data-type = "INT NOT NULL"
--> named flink.schema.0.name = "a"
--> named flink.schema.1.data-type = "DECIMAL(21, 2)"
--> named flink.schema.1.name = "b"

CREATE VIEW everything (a, b, c) AS SELECT * FROM orders;
--> everything flink.comment = ""
--> everything flink.schema.0.data-type = "INT NOT NULL"
--> everything flink.schema.0.name = "a"
--> everything flink.schema.1.data-type = "INT"
--> everything flink.schema.1.name = "b"
--> everything flink.schema.2.data-type = "DECIMAL(10, 2)"
--> everything flink.schema.2.name = "c"

CREATE VIEW unnamed AS SELECT o.id, CAST(total AS STRING) AS text, id + 1 FROM orders o;
--> unnamed flink.comment = ""
--> unnamed flink.schema.0.data-type = "INT NOT NULL"
--> unnamed flink.schema.0.name = "id"
--> unnamed flink.schema.1.data-type = "VARCHAR(2147483647)"
--> unnamed flink.schema.1.name = "text"
--> unnamed flink.schema.2.data-type = "INT NOT NULL"
--> unnamed flink.schema.2.name = "EXPR$2"

CREATE VIEW joined (a, b, c) AS SELECT o.id, b.* FROM orders AS o LEFT JOIN buyers b ON o.buyer = b.id;
--> joined flink.comment = ""
--> joined flink.schema.0.data-type = "INT NOT NULL"
--> joined flink.schema.0.name = "a"
--> joined flink.schema.1.data-type = "INT"
--> joined flink.schema.1.name = "b"
--> joined flink.schema.2.data-type = "VARCHAR(2147483647)"
--> joined flink.schema.2.name = "c"

CREATE VIEW grouped (buyer, n, spent) AS SELECT buyer, COUNT(*), SUM(total) FROM orders GROUP BY buyer;
--> grouped flink.comment = ""
--> grouped flink.schema.0.data-type = "INT"
--> grouped flink.schema.0.name = "buyer"
--> grouped flink.schema.1.data-type = "BIGINT NOT NULL"
--> grouped flink.schema.1.name = "n"
--> grouped flink.schema.2.data-type = "DECIMAL(38, 2)"
--> grouped flink.schema.2.name = "spent"

CREATE VIEW united (id, origin) AS SELECT id, 'o' FROM orders UNION ALL SELECT buyer, 'b' FROM orders WHERE id IN (1, 2);
--> united flink.comment = ""
--> united flink.schema.0.data-type = "INT"
--> united flink.schema.0.name = "id"
--> united flink.schema.1.data-type = "CHAR(1) NOT NULL"
--> united flink.schema.1.name = "origin"

CREATE VIEW top (id, buyer, total, place) AS SELECT * FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY buyer ORDER BY total DESC) AS place FROM orders
) WHERE place <= 3;
--> top flink.comment = ""
--> top flink.schema.0.data-type = "INT NOT NULL"
--> top flink.schema.0.name = "id"
--> top flink.schema.1.data-type = "INT"
--> top flink.schema.1.name = "buyer"
--> top flink.schema.2.data-type = "DECIMAL(10, 2)"
--> top flink.schema.2.name = "total"
--> top flink.schema.3.data-type = "BIGINT NOT NULL"
--> top flink.schema.3.name = "place"

CREATE TABLE clicks (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
--> clicks flink.comment = ""
--> clicks flink.connector = "datagen"
--> clicks flink.schema.0.data-type = "TIMESTAMP(3)"
--> clicks flink.schema.0.name = "ts"
--> clicks flink.schema.watermark.0.rowtime = "ts"
--> clicks flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> clicks flink.schema.watermark.0.strategy.expr = "`ts`"

CREATE VIEW windows (opened, n) AS SELECT window_start, COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;
--> windows flink.comment = ""
--> windows flink.schema.0.data-type = "TIMESTAMP(3) NOT NULL"
--> windows flink.schema.0.name = "opened"
--> windows flink.schema.1.data-type = "BIGINT NOT NULL"
--> windows flink.schema.1.name = "n"

CREATE VIEW refused (a) AS SELECT id FROM orders, buyers;
--> refused

CREATE VIEW layered (a) AS SELECT a FROM named;
--> layered flink.comment = ""
--> layered flink.schema.0.data-type = "INT NOT NULL"
--> layered flink.schema.0.name = "a"

CREATE VIEW IF NOT EXISTS layered (z) AS SELECT 1;

CREATE VIEW constant (a) AS SELECT 1;
--> constant flink.comment = ""
--> constant flink.schema.0.data-type = "INT NOT NULL"
--> constant flink.schema.0.name = "a"

ALTER VIEW constant AS SELECT name FROM buyers;
--> constant flink.schema.0.data-type = "VARCHAR(2147483647) NOT NULL"
--> constant flink.schema.0.name = "name"

DROP TABLE constant;
--> refused

ALTER TABLE constant SET ('a' = 'b');
--> refused

ALTER VIEW constant RENAME TO doomed_view;
--> constant flink.comment = null
--> constant flink.schema.0.data-type = null
--> constant flink.schema.0.name = null
--> doomed_view flink.comment = ""
--> doomed_view flink.schema.0.data-type = "VARCHAR(2147483647) NOT NULL"
--> doomed_view flink.schema.0.name = "name"

CREATE VIEW doomed (a) AS SELECT 1;
--> doomed flink.comment = ""
--> doomed flink.schema.0.data-type = "INT NOT NULL"
--> doomed flink.schema.0.name = "a"

DROP VIEW doomed;
--> doomed flink.comment = null
--> doomed flink.schema.0.data-type = null
--> doomed flink.schema.0.name = null

DROP VIEW IF EXISTS doomed;

DROP VIEW orders;
--> refused

CREATE VIEW refused (a, b) AS SELECT id FROM orders;
--> refused

CREATE VIEW refused (a) AS SELECT missing FROM orders;
--> refused

CREATE VIEW refused (a) AS SELECT id FROM missing;
--> refused

CREATE TABLE refused LIKE named;
--> refused

CREATE FUNCTION Shout AS 'org.example.Shout';
--> shout() (class) = "org.example.Shout"

CREATE FUNCTION shout AS 'org.example.Other';
--> refused

CREATE FUNCTION IF NOT EXISTS shout AS 'org.example.Other';

CREATE FUNCTION in_scala AS 'org.example.F' LANGUAGE SCALA;
--> in_scala() (class) = "flink:scala:org.example.F"

CREATE FUNCTION in_python AS 'module.f' LANGUAGE PYTHON;
--> in_python() (class) = "flink:python:module.f"

CREATE FUNCTION packaged AS 'org.example.F' LANGUAGE JAVA USING JAR 'file:///a.jar', JAR 'file:///b.jar';
--> packaged() (class) = "org.example.F"
--> packaged() (jars) = "file:///a.jar file:///b.jar"

ALTER FUNCTION shout AS 'org.example.Louder' LANGUAGE SCALA;
--> shout() (class) = "flink:scala:org.example.Louder"

ALTER FUNCTION missing AS 'org.example.F';
--> refused

ALTER FUNCTION IF EXISTS missing AS 'org.example.F';

DROP FUNCTION shout;
--> shout() (class) = null

DROP FUNCTION shout;
--> refused

DROP FUNCTION IF EXISTS shout;

CREATE DATABASE flink_objects_2 COMMENT 'A second' WITH ('Team' = 'a', 'k' = '1');
--> flink_objects_2/ (comment) = "A second"
--> flink_objects_2/ Team = "a"
--> flink_objects_2/ k = "1"

CREATE DATABASE flink_objects_2;
--> refused

CREATE DATABASE IF NOT EXISTS hive.flink_objects_2;

ALTER DATABASE flink_objects_2 SET ('k' = '2', 'new' = '3');
--> flink_objects_2/ k = "2"
--> flink_objects_2/ new = "3"

CREATE VIEW flink_objects_2.afar (a) AS SELECT id FROM orders;
--> flink_objects_2.afar flink.comment = ""
--> flink_objects_2.afar flink.schema.0.data-type = "INT NOT NULL"
--> flink_objects_2.afar flink.schema.0.name = "a"

DROP DATABASE flink_objects_2 RESTRICT;
--> refused

DROP DATABASE flink_objects_2 CASCADE;
--> flink_objects_2.afar flink.comment = null
--> flink_objects_2.afar flink.schema.0.data-type = null
--> flink_objects_2.afar flink.schema.0.name = null
--> flink_objects_2/ (comment) = null
--> flink_objects_2/ Team = null
--> flink_objects_2/ k = null
--> flink_objects_2/ new = null

DROP DATABASE flink_objects_2;
--> refused

DROP DATABASE IF EXISTS flink_objects_2;
