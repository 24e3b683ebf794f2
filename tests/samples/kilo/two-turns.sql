BEGIN TRANSACTION;
CREATE TABLE `project` (
  `id` text PRIMARY KEY,
  `worktree` text NOT NULL,
  `vcs` text,
  `name` text,
  `icon_url` text,
  `icon_url_override` text,
  `icon_color` text,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `time_initialized` integer,
  `sandboxes` text NOT NULL,
  `commands` text
  );
INSERT INTO project VALUES('b18e7dc5cd6b48eb2fb07ad1b797b2f8872a1cea','/home/user/project','git',NULL,NULL,NULL,NULL,1798708140642,1798708140642,NULL,'[]',NULL);
CREATE TABLE `session` (
  `id` text PRIMARY KEY,
  `project_id` text NOT NULL,
  `workspace_id` text,
  `parent_id` text,
  `slug` text NOT NULL,
  `directory` text NOT NULL,
  `path` text,
  `title` text NOT NULL,
  `version` text NOT NULL,
  `share_url` text,
  `summary_additions` integer,
  `summary_deletions` integer,
  `summary_files` integer,
  `summary_diffs` text,
  `metadata` text,
  `cost` real DEFAULT 0 NOT NULL,
  `tokens_input` integer DEFAULT 0 NOT NULL,
  `tokens_output` integer DEFAULT 0 NOT NULL,
  `tokens_reasoning` integer DEFAULT 0 NOT NULL,
  `tokens_cache_read` integer DEFAULT 0 NOT NULL,
  `tokens_cache_write` integer DEFAULT 0 NOT NULL,
  `revert` text,
  `permission` text,
  `agent` text,
  `model` text,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `time_compacting` integer,
  `time_archived` integer,
  CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
  );
INSERT INTO session VALUES('ses_d34a3cc0bffeBKpTmAIC8eghyw','b18e7dc5cd6b48eb2fb07ad1b797b2f8872a1cea',NULL,NULL,'swift-tiger','/home/user/project','','mock text','7.7.7',NULL,0,0,0,NULL,NULL,0.0,20,10,0,0,0,NULL,NULL,'code','{"id":"mock","providerID":"mock"}',1798708147188,1798708154415,NULL,NULL);
CREATE TABLE `message` (
  `id` text PRIMARY KEY,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
  );
INSERT INTO message VALUES('msg_2cb5c3470001LnlVW3wvc3cat3','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708147312,1798708151019,'{"role":"user","time":{"created":1798708147312},"agent":"code","model":{"providerID":"mock","modelID":"mock"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2cb5c36e8001k7gNrj0YN1ZQz0','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708147944,1798708150908,'{"parentID":"msg_2cb5c3470001LnlVW3wvc3cat3","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock","providerID":"mock","time":{"created":1798708147944,"completed":1798708150900},"finish":"stop"}');
INSERT INTO message VALUES('msg_2cb5c492b001W0oFucNfD24ui6','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708152619,1798708154433,'{"role":"user","time":{"created":1798708152619},"agent":"code","model":{"providerID":"mock","modelID":"mock"},"summary":{"diffs":[]}}');
INSERT INTO message VALUES('msg_2cb5c49bb001MqdN5ONXSiXikE','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708152763,1798708154381,'{"parentID":"msg_2cb5c492b001W0oFucNfD24ui6","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock","providerID":"mock","time":{"created":1798708152763,"completed":1798708154379},"finish":"stop"}');
CREATE TABLE `part` (
  `id` text PRIMARY KEY,
  `message_id` text NOT NULL,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
  );
INSERT INTO part VALUES('prt_2cb5c363b001pm3IyFM07Cf3nm','msg_2cb5c3470001LnlVW3wvc3cat3','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708147788,1798708147795,'{"type":"text","text":"apples"}');
INSERT INTO part VALUES('prt_2cb5c3ffa001MbqhKinBTHUhso','msg_2cb5c36e8001k7gNrj0YN1ZQz0','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708150266,1798708150268,'{"snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","type":"step-start","time":{"start":1798708150266}}');
INSERT INTO part VALUES('prt_2cb5c4005001215Sohg2pEGZiJ','msg_2cb5c36e8001k7gNrj0YN1ZQz0','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708150277,1798708150288,'{"type":"text","text":"ok: apples","time":{"start":1798708150277,"end":1798708150286}}');
INSERT INTO part VALUES('prt_2cb5c415f001YOHLb9Z5VPWxa6','msg_2cb5c36e8001k7gNrj0YN1ZQz0','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708150623,1798708150629,'{"reason":"stop","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","type":"step-finish","time":{"start":1798708150266,"end":1798708150616,"elapsed":350},"metrics":{"generation":14.285714285714286,"source":"computed"},"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO part VALUES('prt_2cb5c4932001A6LCgF3JTUfS08','msg_2cb5c492b001W0oFucNfD24ui6','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708152634,1798708152635,'{"type":"text","text":"pears"}');
INSERT INTO part VALUES('prt_2cb5c4c77001Z3cJneccNtMe6A','msg_2cb5c49bb001MqdN5ONXSiXikE','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708153463,1798708153464,'{"snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","type":"step-start","time":{"start":1798708153463}}');
INSERT INTO part VALUES('prt_2cb5c4c7a001jyWG4z58b9W5sN','msg_2cb5c49bb001MqdN5ONXSiXikE','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708153466,1798708153476,'{"type":"text","text":"ok: pears","time":{"start":1798708153466,"end":1798708153475}}');
INSERT INTO part VALUES('prt_2cb5c4e460017kaAPJKkkfp6Iv','msg_2cb5c49bb001MqdN5ONXSiXikE','ses_d34a3cc0bffeBKpTmAIC8eghyw',1798708153926,1798708153927,'{"reason":"stop","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","type":"step-finish","time":{"start":1798708153463,"end":1798708153925,"elapsed":462},"metrics":{"generation":10.822510822510823,"source":"computed"},"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
CREATE TABLE `event_sequence` (
  `aggregate_id` text PRIMARY KEY,
  `seq` integer NOT NULL,
  `owner_id` text
  );
INSERT INTO event_sequence VALUES('ses_d34a3cc0bffeBKpTmAIC8eghyw',36,NULL);
CREATE TABLE `event` (
  `id` text PRIMARY KEY,
  `aggregate_id` text NOT NULL,
  `seq` integer NOT NULL,
  `type` text NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_event_aggregate_id_event_sequence_aggregate_id_fk` FOREIGN KEY (`aggregate_id`) REFERENCES `event_sequence`(`aggregate_id`) ON DELETE CASCADE
  );
INSERT INTO event VALUES('evt_2cb5c3c8f001I2aTNQZL82JhU7','ses_d34a3cc0bffeBKpTmAIC8eghyw',11,'message.part.removed.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","partID":"prt_2cb5c36f8001UMoEUbMRIUZDxY"}');
INSERT INTO event VALUES('evt_2cb5c3651001TP5c8wv11ctQMV','ses_d34a3cc0bffeBKpTmAIC8eghyw',2,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c363b001pm3IyFM07Cf3nm","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c3470001LnlVW3wvc3cat3","type":"text","text":"apples"},"time":1798708147788}');
INSERT INTO event VALUES('evt_2cb5c3908001faO7dlVCdtGSrI','ses_d34a3cc0bffeBKpTmAIC8eghyw',5,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠋ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708148488}');
INSERT INTO event VALUES('evt_2cb5c39a20019Y970udz3E3S2m','ses_d34a3cc0bffeBKpTmAIC8eghyw',6,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠙ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708148642}');
INSERT INTO event VALUES('evt_2cb5c3a47001qa81D4LRoq2FSX','ses_d34a3cc0bffeBKpTmAIC8eghyw',7,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠹ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708148807}');
INSERT INTO event VALUES('evt_2cb5c3afa001huCPHH7xgg6YHO','ses_d34a3cc0bffeBKpTmAIC8eghyw',8,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠸ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708148986}');
INSERT INTO event VALUES('evt_2cb5c3b7c001lVxFyQmHAAXfAI','ses_d34a3cc0bffeBKpTmAIC8eghyw',9,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠼ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708149116}');
INSERT INTO event VALUES('evt_2cb5c3c12001ruy972A51OTcFF','ses_d34a3cc0bffeBKpTmAIC8eghyw',10,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c36f8001UMoEUbMRIUZDxY","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"⠴ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708149266}');
INSERT INTO event VALUES('evt_2cb5c3ffa001FloF1d2RDHPoEk','ses_d34a3cc0bffeBKpTmAIC8eghyw',14,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c3ffa001MbqhKinBTHUhso","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"step-start","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904"},"time":1798708150266}');
INSERT INTO event VALUES('evt_2cb5c4005001VdU4OKttSNYlEk','ses_d34a3cc0bffeBKpTmAIC8eghyw',15,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4005001215Sohg2pEGZiJ","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"","time":{"start":1798708150277}},"time":1798708150277}');
INSERT INTO event VALUES('evt_2cb5c400f001PWHqurOYUc0eea','ses_d34a3cc0bffeBKpTmAIC8eghyw',16,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4005001215Sohg2pEGZiJ","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"text","text":"ok: apples","time":{"start":1798708150277,"end":1798708150286}},"time":1798708150286}');
INSERT INTO event VALUES('evt_2cb5c415f001UVmjcTdcIH2SCT','ses_d34a3cc0bffeBKpTmAIC8eghyw',17,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c415f001YOHLb9Z5VPWxa6","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","type":"step-finish","reason":"stop","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","metrics":{"generation":14.285714285714286,"source":"computed"},"time":{"start":1798708150266,"end":1798708150616,"elapsed":350},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798708150623}');
INSERT INTO event VALUES('evt_2cb5c493a001oN7QOmdIfrwVZX','ses_d34a3cc0bffeBKpTmAIC8eghyw',23,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4932001A6LCgF3JTUfS08","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c492b001W0oFucNfD24ui6","type":"text","text":"pears"},"time":1798708152634}');
INSERT INTO event VALUES('evt_2cb5c4c77001Si8gIeWzrDByVM','ses_d34a3cc0bffeBKpTmAIC8eghyw',28,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4c77001Z3cJneccNtMe6A","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c49bb001MqdN5ONXSiXikE","type":"step-start","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904"},"time":1798708153463}');
INSERT INTO event VALUES('evt_2cb5c4c7b001pWksswrlmQPrCp','ses_d34a3cc0bffeBKpTmAIC8eghyw',29,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4c7a001jyWG4z58b9W5sN","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c49bb001MqdN5ONXSiXikE","type":"text","text":"","time":{"start":1798708153466}},"time":1798708153466}');
INSERT INTO event VALUES('evt_2cb5c4c83001ZKFZD7ohcyqGdZ','ses_d34a3cc0bffeBKpTmAIC8eghyw',30,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4c7a001jyWG4z58b9W5sN","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c49bb001MqdN5ONXSiXikE","type":"text","text":"ok: pears","time":{"start":1798708153466,"end":1798708153475}},"time":1798708153475}');
INSERT INTO event VALUES('evt_2cb5c4e46001aVJXa301dax1s2','ses_d34a3cc0bffeBKpTmAIC8eghyw',31,'message.part.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","part":{"id":"prt_2cb5c4e460017kaAPJKkkfp6Iv","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","messageID":"msg_2cb5c49bb001MqdN5ONXSiXikE","type":"step-finish","reason":"stop","snapshot":"4b825dc642cb6eb9a060e54bf8d69288fbee4904","metrics":{"generation":10.822510822510823,"source":"computed"},"time":{"start":1798708153463,"end":1798708153925,"elapsed":462},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798708153926}');
INSERT INTO event VALUES('evt_2cb5c36420012bUllTMeZKCaZu','ses_d34a3cc0bffeBKpTmAIC8eghyw',1,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c3470001LnlVW3wvc3cat3","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708147312},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c36e8001lfBkywFu4ubSnz','ses_d34a3cc0bffeBKpTmAIC8eghyw',4,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708147944},"parentID":"msg_2cb5c3470001LnlVW3wvc3cat3","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO event VALUES('evt_2cb5c3e7b002a6gwFmWPvl40ER','ses_d34a3cc0bffeBKpTmAIC8eghyw',13,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c3470001LnlVW3wvc3cat3","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708147312},"summary":{"diffs":[]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c4168001IhZ49wxXnzbLEi','ses_d34a3cc0bffeBKpTmAIC8eghyw',18,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708147944},"parentID":"msg_2cb5c3470001LnlVW3wvc3cat3","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5c427b0016jY3XFwLdgnK9R','ses_d34a3cc0bffeBKpTmAIC8eghyw',19,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c36e8001k7gNrj0YN1ZQz0","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708147944,"completed":1798708150900},"parentID":"msg_2cb5c3470001LnlVW3wvc3cat3","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5c42eb001SLzHkKgJKBsntD','ses_d34a3cc0bffeBKpTmAIC8eghyw',21,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c3470001LnlVW3wvc3cat3","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708147312},"summary":{"diffs":[]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c4933001sKKO2XvyPHX6vw','ses_d34a3cc0bffeBKpTmAIC8eghyw',22,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c492b001W0oFucNfD24ui6","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708152619},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c49bb001RHNc6JhJYpDcWh','ses_d34a3cc0bffeBKpTmAIC8eghyw',25,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c49bb001MqdN5ONXSiXikE","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708152763},"parentID":"msg_2cb5c492b001W0oFucNfD24ui6","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO event VALUES('evt_2cb5c4bd6002zOsPI1UsLLF8uL','ses_d34a3cc0bffeBKpTmAIC8eghyw',27,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c492b001W0oFucNfD24ui6","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708152619},"summary":{"diffs":[]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c4e4a001cfDYci7bkZkYyN','ses_d34a3cc0bffeBKpTmAIC8eghyw',32,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c49bb001MqdN5ONXSiXikE","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708152763},"parentID":"msg_2cb5c492b001W0oFucNfD24ui6","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5c500c001aR8AgLqOK5B5Nr','ses_d34a3cc0bffeBKpTmAIC8eghyw',33,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c49bb001MqdN5ONXSiXikE","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"assistant","time":{"created":1798708152763,"completed":1798708154379},"parentID":"msg_2cb5c492b001W0oFucNfD24ui6","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5c5040001YinUJ33XlMTjmb','ses_d34a3cc0bffeBKpTmAIC8eghyw',35,'message.updated.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"msg_2cb5c492b001W0oFucNfD24ui6","sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","role":"user","time":{"created":1798708152619},"summary":{"diffs":[]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5c33f6001Qkzy7gUtXuG5MU','ses_d34a3cc0bffeBKpTmAIC8eghyw',0,'session.created.1','{"sessionID":"ses_d34a3cc0bffeBKpTmAIC8eghyw","info":{"id":"ses_d34a3cc0bffeBKpTmAIC8eghyw","slug":"swift-tiger","projectID":"b18e7dc5cd6b48eb2fb07ad1b797b2f8872a1cea","directory":"/home/user/project","path":"","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2026-12-31T09:09:07.188Z","agent":"code","model":{"id":"mock","providerID":"mock"},"version":"7.7.7","time":{"created":1798708147188,"updated":1798708147188}}}');
CREATE TABLE `kilo_board` (
  `root_session_id` text PRIMARY KEY,
  `objective` text NOT NULL,
  `objective_message_id` text,
  `next_seq` integer DEFAULT 1 NOT NULL,
  `cleared_seq` integer DEFAULT 0 NOT NULL,
  `message_count` integer DEFAULT 0 NOT NULL,
  `message_bytes` integer DEFAULT 0 NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  CONSTRAINT `fk_kilo_board_root_session_id_session_id_fk` FOREIGN KEY (`root_session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
  );
COMMIT;
