CREATE TABLE `effect` (
  `what` varchar(64) NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
CREATE TABLE `item` (
  `id` int(11) NOT NULL,
  `amount` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `item` VALUES (7,3);
CREATE TABLE `xatm_anchor` (
  `name` varchar(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `format` int(11) NOT NULL,
  `log_id` varchar(16) NOT NULL,
  `database_id` varchar(16) NOT NULL,
  `epoch` bigint(20) NOT NULL,
  `writes` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `xatm_anchor` VALUES ('sample',1,'7sz1w6t3','v9vwymdl',1,5);
CREATE TABLE `xatm_format` (
  `part` varchar(32) NOT NULL,
  `format` int(11) NOT NULL,
  PRIMARY KEY (`part`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `xatm_format` VALUES ('group',1);
INSERT INTO `xatm_format` VALUES ('inbox',1);
INSERT INTO `xatm_format` VALUES ('outbox',2);
INSERT INTO `xatm_format` VALUES ('sent',1);
CREATE TABLE `xatm_group` (
  `queue` varchar(400) NOT NULL,
  `home` varchar(64) NOT NULL,
  `pruning` bigint(20) NOT NULL DEFAULT 0,
  `pruned_ms` bigint(20) NOT NULL DEFAULT 0,
  PRIMARY KEY (`queue`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `xatm_group` VALUES ('sample/orders/bank','fb0375dd-5c3d-400c-87d3-15e69eba17c0',0,0);
CREATE TABLE `xatm_inbox` (
  `queue` varchar(400) NOT NULL,
  `id` varchar(64) NOT NULL,
  `sender` varchar(64) NOT NULL,
  `seq` bigint(20) NOT NULL,
  `line` varchar(64) DEFAULT NULL,
  `turn` bigint(20) NOT NULL,
  `due_us` bigint(20) DEFAULT NULL,
  `attempts` bigint(20) NOT NULL DEFAULT 0,
  `lent` smallint(6) NOT NULL DEFAULT 0,
  `ended_ms` bigint(20) DEFAULT NULL,
  `objection` smallint(6) NOT NULL,
  `given_id` varbinary(255) NOT NULL,
  `msg_key` varbinary(255) NOT NULL,
  `payload` longblob NOT NULL,
  PRIMARY KEY (`queue`,`id`),
  UNIQUE KEY `by_ended_ms` (`queue`,`ended_ms`,`id`),
  UNIQUE KEY `by_due_us` (`queue`,`due_us`,`id`),
  UNIQUE KEY `by_line` (`queue`,`line`,`turn`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `xatm_inbox_key` (
  `queue` varchar(400) NOT NULL,
  `line` varchar(64) NOT NULL,
  `last_turn` bigint(20) NOT NULL,
  PRIMARY KEY (`queue`,`line`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `xatm_inbox_sender` (
  `queue` varchar(400) NOT NULL,
  `sender` varchar(64) NOT NULL,
  `settled` bigint(20) NOT NULL DEFAULT 0,
  `pruned` bigint(20) NOT NULL DEFAULT 0,
  PRIMARY KEY (`queue`,`sender`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `xatm_inbox_sender` VALUES ('sample/orders/bank','',0,0);
INSERT INTO `xatm_inbox_sender` VALUES ('sample/orders/bank','rabbitmq',0,0);
CREATE TABLE `xatm_outbox` (
  `owner` varchar(128) NOT NULL,
  `seq` bigint(20) NOT NULL AUTO_INCREMENT,
  `id` varchar(64) NOT NULL,
  `topic` varchar(255) NOT NULL,
  `payload` longblob NOT NULL,
  `delay_ms` bigint(20) NOT NULL DEFAULT 0,
  `tries` bigint(20) NOT NULL DEFAULT 0,
  `msg_key` varbinary(255) NOT NULL DEFAULT '',
  PRIMARY KEY (`owner`,`seq`),
  UNIQUE KEY `seq` (`seq`),
  CONSTRAINT `xatm_payload_over_limit` CHECK (octet_length(`payload`) <= 1048576)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `xatm_outbox` VALUES ('sample/sample',3,'a8e2d4aa-0591-11f2-b05b-02fc00000001','orders',0x7B227461626C65223A20226974656D222C20226F70223A2022757064617465222C20226F6C64223A207B226964223A20372C2022616D6F756E74223A20327D2C20226E6577223A207B226964223A20372C2022616D6F756E74223A20337D7D,0,0,0x5B226974656D222C20375D);
CREATE TABLE `xatm_relay` (
  `owner` varchar(128) NOT NULL,
  `id` varchar(64) NOT NULL,
  `seq` bigint(20) NOT NULL,
  PRIMARY KEY (`owner`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `xatm_relay` VALUES ('sample/sample','cc293fa1-ff22-4b7e-8e6f-afd1f6e7259b',1798773353428133);
CREATE TABLE `xatm_sent` (
  `sender` varchar(400) NOT NULL,
  `seq` bigint(20) NOT NULL,
  `id` varchar(64) NOT NULL,
  `topic` varchar(255) NOT NULL,
  `payload` longblob DEFAULT NULL,
  `due_ms` bigint(20) NOT NULL DEFAULT 0,
  `tries` bigint(20) NOT NULL DEFAULT 0,
  `msg_key` varbinary(255) NOT NULL DEFAULT '',
  PRIMARY KEY (`sender`,`seq`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `xatm_sent_group` (
  `sender` varchar(400) NOT NULL,
  `topic` varchar(255) NOT NULL,
  `name` varchar(100) NOT NULL,
  PRIMARY KEY (`sender`,`topic`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `xatm_unconfirmed` (
  `owner` varchar(128) NOT NULL,
  `topic` varchar(255) NOT NULL,
  `seq` bigint(20) NOT NULL,
  `id` varchar(64) NOT NULL,
  `msg_key` varbinary(255) NOT NULL,
  `payload` longblob NOT NULL,
  PRIMARY KEY (`owner`,`topic`,`seq`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TRIGGER xatm_capture_1550f537914bd8e9_6902a248c812e8a5 AFTER DELETE ON item FOR EACH ROW BEGIN DECLARE EXIT HANDLER FOR 1054, 1241 SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'xatm captures this table, and its columns have changed: call capture() again'; IF (NULL, NULL, NULL) = (SELECT *, NULL FROM `item` WHERE FALSE) THEN DO 0; END IF; INSERT INTO xatm_outbox (owner, id, topic, payload, msg_key) VALUES ('sample/sample', UUID(), 'orders', JSON_OBJECT('table', CONVERT(X'6974656d' USING utf8mb4), 'op', 'delete', 'old', JSON_OBJECT(CONVERT(X'6964' USING utf8mb4), OLD.`id` + 0, CONVERT(X'616d6f756e74' USING utf8mb4), OLD.`amount` + 0), 'new', NULL), IF(OCTET_LENGTH(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY)) > 255, SHA2(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY), 256), CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY))); END;
CREATE TRIGGER xatm_capture_1550f537914bd8e9_9eb38539e0b5bf68 AFTER INSERT ON item FOR EACH ROW BEGIN DECLARE EXIT HANDLER FOR 1054, 1241 SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'xatm captures this table, and its columns have changed: call capture() again'; IF (NULL, NULL, NULL) = (SELECT *, NULL FROM `item` WHERE FALSE) THEN DO 0; END IF; INSERT INTO xatm_outbox (owner, id, topic, payload, msg_key) VALUES ('sample/sample', UUID(), 'orders', JSON_OBJECT('table', CONVERT(X'6974656d' USING utf8mb4), 'op', 'insert', 'old', NULL, 'new', JSON_OBJECT(CONVERT(X'6964' USING utf8mb4), NEW.`id` + 0, CONVERT(X'616d6f756e74' USING utf8mb4), NEW.`amount` + 0)), IF(OCTET_LENGTH(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), NEW.`id` + 0) AS BINARY)) > 255, SHA2(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), NEW.`id` + 0) AS BINARY), 256), CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), NEW.`id` + 0) AS BINARY))); END;
CREATE TRIGGER xatm_capture_1550f537914bd8e9_37ddf10d0d819bd5 AFTER UPDATE ON item FOR EACH ROW BEGIN DECLARE EXIT HANDLER FOR 1054, 1241 SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'xatm captures this table, and its columns have changed: call capture() again'; IF (NULL, NULL, NULL) = (SELECT *, NULL FROM `item` WHERE FALSE) THEN DO 0; END IF; INSERT INTO xatm_outbox (owner, id, topic, payload, msg_key) VALUES ('sample/sample', UUID(), 'orders', JSON_OBJECT('table', CONVERT(X'6974656d' USING utf8mb4), 'op', 'update', 'old', JSON_OBJECT(CONVERT(X'6964' USING utf8mb4), OLD.`id` + 0, CONVERT(X'616d6f756e74' USING utf8mb4), OLD.`amount` + 0), 'new', JSON_OBJECT(CONVERT(X'6964' USING utf8mb4), NEW.`id` + 0, CONVERT(X'616d6f756e74' USING utf8mb4), NEW.`amount` + 0)), IF(OCTET_LENGTH(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY)) > 255, SHA2(CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY), 256), CAST(JSON_ARRAY(CONVERT(X'6974656d' USING utf8mb4), OLD.`id` + 0) AS BINARY))); END;
