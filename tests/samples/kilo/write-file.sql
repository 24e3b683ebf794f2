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
INSERT INTO session VALUES('ses_d34a32dfeffefMXZfAj4vpDwW8','b18e7dc5cd6b48eb2fb07ad1b797b2f8872a1cea',NULL,NULL,'witty-knight','/home/user/project','','mock text','7.7.7',NULL,1,0,1,NULL,NULL,0.0,20,10,0,0,0,NULL,NULL,'code','{"id":"mock","providerID":"mock"}',1798708187649,1798708191258,NULL,NULL);
CREATE TABLE `message` (
  `id` text PRIMARY KEY,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
  );
INSERT INTO message VALUES('msg_2cb5cd24e001sSCGd1ohAe9GGG','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708187726,1798708191271,'{"role":"user","time":{"created":1798708187726},"agent":"code","model":{"providerID":"mock","modelID":"mock"},"summary":{"diffs":[{"file":"notes.txt","patch":"diff --git a/notes.txt b/notes.txt\nnew file mode 100644\nindex 0000000..9122d4d\n--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+written by mock\n","additions":1,"deletions":0,"status":"added"}]}}');
INSERT INTO message VALUES('msg_2cb5cd36f001AkFfrY75oEIz6C','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708188015,1798708189718,'{"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock","providerID":"mock","time":{"created":1798708188015,"completed":1798708189712},"finish":"tool-calls"}');
INSERT INTO message VALUES('msg_2cb5cda29001hdzzz63EkTMGkd','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708189737,1798708191164,'{"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock","providerID":"mock","time":{"created":1798708189737,"completed":1798708191162},"finish":"stop"}');
CREATE TABLE `part` (
  `id` text PRIMARY KEY,
  `message_id` text NOT NULL,
  `session_id` text NOT NULL,
  `time_created` integer NOT NULL,
  `time_updated` integer NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
  );
INSERT INTO part VALUES('prt_2cb5cd32d001DpomCHiQNuGQWi','msg_2cb5cd24e001sSCGd1ohAe9GGG','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708187952,1798708187953,'{"type":"text","text":"#write /home/user/project/notes.txt"}');
INSERT INTO part VALUES('prt_2cb5cd594001WhUEi57Yu5UniY','msg_2cb5cd36f001AkFfrY75oEIz6C','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708188564,1798708188565,'{"snapshot":"c89bbfc5424507db0c750b90eca598dd861d8d22","type":"step-start","time":{"start":1798708188564}}');
INSERT INTO part VALUES('prt_2cb5cd59b001kiMmti2FFQZryL','msg_2cb5cd36f001AkFfrY75oEIz6C','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708188571,1798708188832,'{"type":"tool","tool":"write","callID":"call_a80a1bb821eb4229","state":{"status":"completed","input":{"filePath":"/home/user/project/notes.txt","content":"written by mock\n"},"output":"Wrote file successfully.","metadata":{"diagnostics":{},"filepath":"/home/user/project/notes.txt","exists":false,"diff":"Index: /home/user/project/notes.txt\n===================================================================\n--- /home/user/project/notes.txt\n+++ /home/user/project/notes.txt\n@@ -0,0 +1,1 @@\n+written by mock\n","filediff":{"file":"/home/user/project/notes.txt","patch":"Index: /home/user/project/notes.txt\n===================================================================\n--- /home/user/project/notes.txt\n+++ /home/user/project/notes.txt\n@@ -0,0 +1,1 @@\n+written by mock\n","additions":1,"deletions":0},"truncated":false,"approval":{"source":"global","rule":{"permission":"edit","pattern":"*","action":"allow"}}},"title":"notes.txt","time":{"start":1798708188588,"end":1798708188831}}}');
INSERT INTO part VALUES('prt_2cb5cd87c0014oeMwqord02znv','msg_2cb5cd36f001AkFfrY75oEIz6C','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708189308,1798708189309,'{"reason":"tool-calls","snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12","type":"step-finish","time":{"start":1798708188564,"end":1798708189306,"elapsed":742},"metrics":{"generation":6.738544474393531,"source":"computed"},"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO part VALUES('prt_2cb5cd9c60015iNtfRTKZ24Biw','msg_2cb5cd36f001AkFfrY75oEIz6C','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708189639,1798708189640,'{"type":"patch","hash":"c89bbfc5424507db0c750b90eca598dd861d8d22","files":["/home/user/project/notes.txt"]}');
INSERT INTO part VALUES('prt_2cb5cdd6f001Cjc3KbIrTIcnwU','msg_2cb5cda29001hdzzz63EkTMGkd','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708190576,1798708190577,'{"snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12","type":"step-start","time":{"start":1798708190575}}');
INSERT INTO part VALUES('prt_2cb5cdd77001Ed8VmVifXAW3o0','msg_2cb5cda29001hdzzz63EkTMGkd','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708190583,1798708190593,'{"type":"text","text":"done","time":{"start":1798708190583,"end":1798708190591}}');
INSERT INTO part VALUES('prt_2cb5cde4b001jnD1pnTQ87wq89','msg_2cb5cda29001hdzzz63EkTMGkd','ses_d34a32dfeffefMXZfAj4vpDwW8',1798708190795,1798708190797,'{"reason":"stop","snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12","type":"step-finish","time":{"start":1798708190575,"end":1798708190794,"elapsed":219},"metrics":{"generation":22.831050228310502,"source":"computed"},"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
CREATE TABLE `event_sequence` (
  `aggregate_id` text PRIMARY KEY,
  `seq` integer NOT NULL,
  `owner_id` text
  );
INSERT INTO event_sequence VALUES('ses_d34a32dfeffefMXZfAj4vpDwW8',31,NULL);
CREATE TABLE `event` (
  `id` text PRIMARY KEY,
  `aggregate_id` text NOT NULL,
  `seq` integer NOT NULL,
  `type` text NOT NULL,
  `data` text NOT NULL,
  CONSTRAINT `fk_event_aggregate_id_event_sequence_aggregate_id_fk` FOREIGN KEY (`aggregate_id`) REFERENCES `event_sequence`(`aggregate_id`) ON DELETE CASCADE
  );
INSERT INTO event VALUES('evt_2cb5cdd26001DSjKAb9ImamGi4','ses_d34a32dfeffefMXZfAj4vpDwW8',22,'message.part.removed.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","partID":"prt_2cb5cda61001iSBKfj5uOtQ73P"}');
INSERT INTO event VALUES('evt_2cb5cd330001ZNoUHUXlJgu8Ub','ses_d34a32dfeffefMXZfAj4vpDwW8',2,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd32d001DpomCHiQNuGQWi","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","type":"text","text":"#write /home/user/project/notes.txt"},"time":1798708187952}');
INSERT INTO event VALUES('evt_2cb5cd594001l71QIjhqX1wCmB','ses_d34a32dfeffefMXZfAj4vpDwW8',6,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd594001WhUEi57Yu5UniY","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"step-start","snapshot":"c89bbfc5424507db0c750b90eca598dd861d8d22"},"time":1798708188564}');
INSERT INTO event VALUES('evt_2cb5cd59b001RalgpkucRsREV9','ses_d34a32dfeffefMXZfAj4vpDwW8',7,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd59b001kiMmti2FFQZryL","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"tool","callID":"call_a80a1bb821eb4229","tool":"write","state":{"status":"pending","input":{},"raw":""}},"time":1798708188571}');
INSERT INTO event VALUES('evt_2cb5cd5ac001f1G8IE0MTi3Ly3','ses_d34a32dfeffefMXZfAj4vpDwW8',8,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd59b001kiMmti2FFQZryL","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"tool","callID":"call_a80a1bb821eb4229","tool":"write","state":{"status":"running","input":{"filePath":"/home/user/project/notes.txt","content":"written by mock\n"},"time":{"start":1798708188588}}},"time":1798708188588}');
INSERT INTO event VALUES('evt_2cb5cd5d3001p2IovJVa3EgoFR','ses_d34a32dfeffefMXZfAj4vpDwW8',10,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd59b001kiMmti2FFQZryL","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"tool","callID":"call_a80a1bb821eb4229","tool":"write","state":{"status":"running","input":{"filePath":"/home/user/project/notes.txt","content":"written by mock\n"},"metadata":{"approval":{"source":"global","rule":{"permission":"edit","pattern":"*","action":"allow"}}},"time":{"start":1798708188588}}},"time":1798708188627}');
INSERT INTO event VALUES('evt_2cb5cd656001VpsL0re7dIIIMi','ses_d34a32dfeffefMXZfAj4vpDwW8',11,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd59b001kiMmti2FFQZryL","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"tool","callID":"call_a80a1bb821eb4229","tool":"write","state":{"status":"running","input":{"filePath":"/home/user/project/notes.txt","content":"written by mock\n"},"metadata":{"output":"Wrote file successfully.","approval":{"source":"global","rule":{"permission":"edit","pattern":"*","action":"allow"}}},"time":{"start":1798708188588}}},"time":1798708188758}');
INSERT INTO event VALUES('evt_2cb5cd69f0019PfS9ZEcWevrdd','ses_d34a32dfeffefMXZfAj4vpDwW8',12,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd59b001kiMmti2FFQZryL","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"tool","callID":"call_a80a1bb821eb4229","tool":"write","state":{"status":"completed","input":{"filePath":"/home/user/project/notes.txt","content":"written by mock\n"},"output":"Wrote file successfully.","title":"notes.txt","metadata":{"diagnostics":{},"filepath":"/home/user/project/notes.txt","exists":false,"diff":"Index: /home/user/project/notes.txt\n===================================================================\n--- /home/user/project/notes.txt\n+++ /home/user/project/notes.txt\n@@ -0,0 +1,1 @@\n+written by mock\n","filediff":{"file":"/home/user/project/notes.txt","patch":"Index: /home/user/project/notes.txt\n===================================================================\n--- /home/user/project/notes.txt\n+++ /home/user/project/notes.txt\n@@ -0,0 +1,1 @@\n+written by mock\n","additions":1,"deletions":0},"truncated":false,"approval":{"source":"global","rule":{"permission":"edit","pattern":"*","action":"allow"}}},"time":{"start":1798708188588,"end":1798708188831}}},"time":1798708188831}');
INSERT INTO event VALUES('evt_2cb5cd87c001zlZvqMhKxWcvxh','ses_d34a32dfeffefMXZfAj4vpDwW8',13,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd87c0014oeMwqord02znv","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"step-finish","reason":"tool-calls","snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12","metrics":{"generation":6.738544474393531,"source":"computed"},"time":{"start":1798708188564,"end":1798708189306,"elapsed":742},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798708189308}');
INSERT INTO event VALUES('evt_2cb5cd9c7001pIfMpiYrt59Azg','ses_d34a32dfeffefMXZfAj4vpDwW8',15,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cd9c60015iNtfRTKZ24Biw","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cd36f001AkFfrY75oEIz6C","type":"patch","hash":"c89bbfc5424507db0c750b90eca598dd861d8d22","files":["/home/user/project/notes.txt"]},"time":1798708189639}');
INSERT INTO event VALUES('evt_2cb5cdc600017N86TLXuZh88Rt','ses_d34a32dfeffefMXZfAj4vpDwW8',20,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cda61001iSBKfj5uOtQ73P","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"text","text":"⠋ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708190304}');
INSERT INTO event VALUES('evt_2cb5cdcf3001NXvykanvg6f0oJ','ses_d34a32dfeffefMXZfAj4vpDwW8',21,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cda61001iSBKfj5uOtQ73P","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"text","text":"⠙ Initializing snapshot…","synthetic":true,"metadata":{"kilocode.lifecycle":"transient"}},"time":1798708190451}');
INSERT INTO event VALUES('evt_2cb5cdd70001vT2EZQNeTrzWtE','ses_d34a32dfeffefMXZfAj4vpDwW8',23,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cdd6f001Cjc3KbIrTIcnwU","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"step-start","snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12"},"time":1798708190576}');
INSERT INTO event VALUES('evt_2cb5cdd78001905OmRNXzrXtFS','ses_d34a32dfeffefMXZfAj4vpDwW8',24,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cdd77001Ed8VmVifXAW3o0","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"text","text":"","time":{"start":1798708190583}},"time":1798708190583}');
INSERT INTO event VALUES('evt_2cb5cdd7f001O0SvQEIFi3vog2','ses_d34a32dfeffefMXZfAj4vpDwW8',25,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cdd77001Ed8VmVifXAW3o0","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"text","text":"done","time":{"start":1798708190583,"end":1798708190591}},"time":1798708190591}');
INSERT INTO event VALUES('evt_2cb5cde4b001Gs014h4xfVgM1K','ses_d34a32dfeffefMXZfAj4vpDwW8',26,'message.part.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","part":{"id":"prt_2cb5cde4b001jnD1pnTQ87wq89","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","messageID":"msg_2cb5cda29001hdzzz63EkTMGkd","type":"step-finish","reason":"stop","snapshot":"3aa5f1b8bd1e8c787193179de02b776dd502ee12","metrics":{"generation":22.831050228310502,"source":"computed"},"time":{"start":1798708190575,"end":1798708190794,"elapsed":219},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798708190795}');
INSERT INTO event VALUES('evt_2cb5cd32e001n8O1WXnMtRus2I','ses_d34a32dfeffefMXZfAj4vpDwW8',1,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd24e001sSCGd1ohAe9GGG","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"user","time":{"created":1798708187726},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5cd36f001lynOAtrPnEdiFw','ses_d34a32dfeffefMXZfAj4vpDwW8',4,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd36f001AkFfrY75oEIz6C","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708188015},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO event VALUES('evt_2cb5cd5b2001LbasaTFQ9so7Dq','ses_d34a32dfeffefMXZfAj4vpDwW8',9,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd24e001sSCGd1ohAe9GGG","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"user","time":{"created":1798708187726},"summary":{"diffs":[]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5cd884001w6N1Trz9f7rTKz','ses_d34a32dfeffefMXZfAj4vpDwW8',14,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd36f001AkFfrY75oEIz6C","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708188015},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"tool-calls"}}');
INSERT INTO event VALUES('evt_2cb5cda15001n2qtv703hBa7dn','ses_d34a32dfeffefMXZfAj4vpDwW8',16,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd36f001AkFfrY75oEIz6C","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708188015,"completed":1798708189712},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"tool-calls"}}');
INSERT INTO event VALUES('evt_2cb5cda2a001nDNuJrboPFuQmj','ses_d34a32dfeffefMXZfAj4vpDwW8',17,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cda29001hdzzz63EkTMGkd","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708189737},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO event VALUES('evt_2cb5cdb940029gq2OfckRLocz0','ses_d34a32dfeffefMXZfAj4vpDwW8',19,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd24e001sSCGd1ohAe9GGG","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"user","time":{"created":1798708187726},"summary":{"diffs":[{"file":"notes.txt","patch":"diff --git a/notes.txt b/notes.txt\nnew file mode 100644\nindex 0000000..9122d4d\n--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+written by mock\n","additions":1,"deletions":0,"status":"added"}]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5cde5b001S10ZAA9jCKQqbF','ses_d34a32dfeffefMXZfAj4vpDwW8',27,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cda29001hdzzz63EkTMGkd","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708189737},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5cdfbb0015vJ4AXBHEQJoH8','ses_d34a32dfeffefMXZfAj4vpDwW8',28,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cda29001hdzzz63EkTMGkd","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"assistant","time":{"created":1798708189737,"completed":1798708191162},"parentID":"msg_2cb5cd24e001sSCGd1ohAe9GGG","modelID":"mock","providerID":"mock","mode":"code","agent":"code","path":{"cwd":"/home/user/project","root":"/home/user/project"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO event VALUES('evt_2cb5ce0260024dkP9nV91WQC0R','ses_d34a32dfeffefMXZfAj4vpDwW8',30,'message.updated.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"msg_2cb5cd24e001sSCGd1ohAe9GGG","sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","role":"user","time":{"created":1798708187726},"summary":{"diffs":[{"file":"notes.txt","patch":"diff --git a/notes.txt b/notes.txt\nnew file mode 100644\nindex 0000000..9122d4d\n--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+written by mock\n","additions":1,"deletions":0,"status":"added"}]},"agent":"code","model":{"providerID":"mock","modelID":"mock"}}}');
INSERT INTO event VALUES('evt_2cb5cd206001ogbZ7oJh0hTPIA','ses_d34a32dfeffefMXZfAj4vpDwW8',0,'session.created.1','{"sessionID":"ses_d34a32dfeffefMXZfAj4vpDwW8","info":{"id":"ses_d34a32dfeffefMXZfAj4vpDwW8","slug":"witty-knight","projectID":"b18e7dc5cd6b48eb2fb07ad1b797b2f8872a1cea","directory":"/home/user/project","path":"","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2026-12-31T09:09:47.649Z","agent":"code","model":{"id":"mock","providerID":"mock"},"version":"7.7.7","time":{"created":1798708187649,"updated":1798708187649}}}');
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
INSERT INTO kilo_board VALUES('ses_d34a32dfeffefMXZfAj4vpDwW8','#write /home/user/project/notes.txt','msg_2cb5cd24e001sSCGd1ohAe9GGG',1,0,0,0,1798708188823,1798708188823);
COMMIT;
