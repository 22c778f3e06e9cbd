CREATE TABLE `effect` (
  `what` varchar(64) NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `effect` VALUES ('decided');
CREATE TABLE `xatm_anchor` (
  `name` varchar(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  `format` int(11) NOT NULL,
  `log_id` varchar(16) NOT NULL,
  `database_id` varchar(16) NOT NULL,
  `epoch` bigint(20) NOT NULL,
  `writes` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `xatm_anchor` VALUES ('sample',1,'xsgqkv6l','aesvpfqa',1,6);
