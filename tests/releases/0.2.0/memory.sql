BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE companies (
	company TEXT NOT NULL, 
	time_zone TEXT NOT NULL, 
	upkeep_time BIGINT NOT NULL, 
	PRIMARY KEY (company)
);
INSERT INTO "companies" VALUES('default','Asia/Seoul',1798689332765566);
CREATE TABLE links (
	company TEXT NOT NULL, 
	source_id TEXT NOT NULL, 
	target_id TEXT NOT NULL, 
	kind INTEGER NOT NULL, 
	weight DOUBLE NOT NULL, 
	learned BOOLEAN NOT NULL, 
	create_time BIGINT NOT NULL, 
	PRIMARY KEY (company, source_id, target_id, kind)
);
INSERT INTO "links" VALUES('default','mem_0663e5febdf48f18fda692a7a5','mem_0663e5febda2c7bd6739901f2f',1,1.0,0,1798689332802820);
CREATE TABLE memories (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	type INTEGER NOT NULL, 
	room_id TEXT NOT NULL, 
	level INTEGER NOT NULL, 
	vitality DOUBLE NOT NULL, 
	archived BOOLEAN NOT NULL, 
	use_count INTEGER NOT NULL, 
	success_count INTEGER NOT NULL, 
	failure_count INTEGER NOT NULL, 
	create_time BIGINT NOT NULL, 
	update_time BIGINT NOT NULL, 
	active_time BIGINT NOT NULL, 
	etag TEXT NOT NULL, 
	principal TEXT NOT NULL, 
	supersedes TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	tags TEXT NOT NULL, 
	source TEXT NOT NULL, 
	title TEXT NOT NULL, 
	content TEXT NOT NULL, archived_by TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "memories" VALUES('default','mem_0663e5febda2c7bd6739901f2f',1,2,'',1,1.0,0,0,0,0,1798689332765518,1798689332765518,1798689332765545,'b469f67a5bd3','local','','[]','["ops"]','','배포','금요일에는 배포를 하지 않는다','');
INSERT INTO "memories" VALUES('default','mem_0663e5febdd9a4a40f1813bdf0',2,6,'',1,1.0,1,0,0,0,1798689332779565,1798689332789185,1798689332779590,'63c039081d13','local','','[]','[]','','','Standup is at 9','local');
INSERT INTO "memories" VALUES('default','mem_0663e5febdf48f18fda692a7a5',3,6,'',1,1.0,0,2,1,0,1798689332786461,1798689332786461,1798689333180752,'6c3b3b0e5b7d','local','mem_0663e5febdd9a4a40f1813bdf0','[]','[]','','','Standup is at 11','');
INSERT INTO "memories" VALUES('default','mem_0663e5febe1b11dcf14d61fc74',4,4,'!ops-7:example.org',1,1.0,0,0,0,0,1798689332796308,1798689332796308,1798689332796330,'d705e5f09eb1','local','','["CTO"]','[]','','','Any text:  😀','');
INSERT INTO "memories" VALUES('default','mem_0663e5fecc70dc4242bcc08618',5,4,'',1,1.0,0,0,0,0,1798689333735758,1798689333735758,1798689333735780,'1867a1cacacb','local','','[]','[]','proposal_0663e5fecc20d368561c81ac2f','','Give prices in won','');
CREATE TABLE messages (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	room_id TEXT NOT NULL, 
	sequence BIGINT NOT NULL, 
	kind INTEGER NOT NULL, 
	create_time BIGINT NOT NULL, 
	caused_by TEXT NOT NULL, 
	principal TEXT NOT NULL, 
	author TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	text TEXT NOT NULL, unverified BOOLEAN DEFAULT 0 NOT NULL, withheld BOOLEAN DEFAULT 0 NOT NULL, thread_id TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "messages" VALUES('default','msg_0663e5febe54ec2cd0c10b0b05','!ops-7:example.org',1,1,1798689332811071,'','local','ops-lead','[]','Round half up?',0,0,'vat');
INSERT INTO "messages" VALUES('default','msg_0663e5fec06f2f212bb33fe921','!ops-7:example.org',2,1,1798689332948879,'','local','local','[]','When is standup?',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec34d34c69494cd75bd','!ops-7:example.org',3,3,1798689333136781,'msg_0663e5fec06f2f212bb33fe921','local','cto','["CTO"]','knowledge_search {"query": "standup"} -> SUCCEEDED: Company knowledge:
- [mem_0663e5febdf48f18fda692a7a5] (decision, 2026-12-31): Standup is at 11
- [mem_0663e5febda2c7bd6739901f2f] (rule, 2026-12-31) 배포: 금요일에는 배포를 하지 않는다

Said in this room:
- [msg_0663e5fec06f2f212bb33fe921] (person) local, 2026-12-31 12:55 KST: When is standup?',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec39910cb17863ccba8','!ops-7:example.org',4,2,1798689333156207,'msg_0663e5fec06f2f212bb33fe921','local','cto','[]','At 11.',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec42b83ce5e84fdf2c2','!ops-7:example.org',5,1,1798689333193674,'','local','local','[]','Make that a rule',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec4fa8e1802a6a1fa67','!ops-7:example.org',6,3,1798689333246681,'msg_0663e5fec42b83ce5e84fdf2c2','local','cto','["CTO"]','store_knowledge {"content": "Reviews need two approvals", "type": "RULE"} -> waits for approval',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec8f5967a40d3f3bf76','!ops-7:example.org',7,2,1798689333507551,'','local','Hive board','[]','Task "Export the invoices" (task_0663e5fec88ea977abc4d893bd) was started by developer.',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fec9408ef7db585d154c','!ops-7:example.org',8,1,1798689333526730,'','local','Hive board','[]','Task: Export the invoices',0,0,'task_0663e5fec88ea977abc4d893bd');
INSERT INTO "messages" VALUES('default','msg_0663e5feca00fb16184c0b7233','!ops-7:example.org',9,3,1798689333576005,'msg_0663e5fec9408ef7db585d154c','local','developer','["Developer"]','ask_person {"question": "Which month?"} -> SUCCEEDED: Noted. It takes effect when you end your turn.',0,0,'task_0663e5fec88ea977abc4d893bd');
INSERT INTO "messages" VALUES('default','msg_0663e5feca39746cdb10e013e2','!ops-7:example.org',10,2,1798689333590469,'msg_0663e5fec9408ef7db585d154c','local','developer','[]','I have asked.',0,0,'task_0663e5fec88ea977abc4d893bd');
INSERT INTO "messages" VALUES('default','msg_0663e5feca80825c5072efcda3','!ops-7:example.org',11,2,1798689333608669,'','local','Hive board','[]','Task "Export the invoices" (task_0663e5fec88ea977abc4d893bd) has a question from developer: Which month?',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fecb66d7a101609226f7','!ops-7:example.org',12,2,1798689333667625,'','local','Hive board','[]','local started a sprint of 1 task (sprint_0663e5fecb39800efec79946b0): Ship it',0,0,'');
INSERT INTO "messages" VALUES('default','msg_0663e5fecbb30992111b222eb4','!ops-7:example.org',13,2,1798689333687162,'','local','Hive board','[]','Sprint report: Ship it
It closed because local ended it. Done: 0 of 1 task, for 0 tokens.

Not done, and back in the backlog:
- "Announce it" (task_0663e5fecaff9a8d9b81857cd3): its sprint closed while it waited to start',0,0,'');
CREATE TABLE ratings (
	company TEXT NOT NULL, 
	memory_id TEXT NOT NULL, 
	principal TEXT NOT NULL, 
	success BOOLEAN NOT NULL, 
	times INTEGER NOT NULL, 
	PRIMARY KEY (company, memory_id, principal, success)
);
CREATE TABLE request_ids (
	company TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	result TEXT NOT NULL, 
	create_time BIGINT NOT NULL, 
	PRIMARY KEY (company, "key")
);
INSERT INTO "request_ids" VALUES('default','61907ab67f805795e6fe58bb1dcd4247','7869b42f4d4978e96dc15d2e5b68b1b3','msg_0663e5fec06f2f212bb33fe921',1798689332951795);
INSERT INTO "request_ids" VALUES('default','345ef5d8eb437e10ef04d5ce18807f69','c758e8925e6c66e7571b4b587ab39132','msg_0663e5fec34d34c69494cd75bd',1798689333139173);
INSERT INTO "request_ids" VALUES('default','6ac02f080b76b337d501dc07ff48c94d','a5d7de5af17bcb2895b7168eefb70c38','msg_0663e5fec39910cb17863ccba8',1798689333158014);
INSERT INTO "request_ids" VALUES('default','f0a2d6b4e4fb7368ca82d0c64a1a8967','ee33613fcbf5dd375d261d647a70f5a3','',1798689333161919);
INSERT INTO "request_ids" VALUES('default','cc327f937cb79c51b081699276f39596','28bec2425d0bea616cde4cdbabdfea1f','',1798689333180927);
INSERT INTO "request_ids" VALUES('default','d9a2ac25b95e3acfbb14419554a242b5','b845cd66ffd9f6262035b56afe766f78','msg_0663e5fec42b83ce5e84fdf2c2',1798689333194866);
INSERT INTO "request_ids" VALUES('default','45b93ede5500f392c9f22ff44243e8ec','44255e0998379be7825022304588c6bc','msg_0663e5fec4fa8e1802a6a1fa67',1798689333248220);
INSERT INTO "request_ids" VALUES('default','c799ba72ef4ef20062a2d22dafc8006c','da7c247ebe231313995082c5b5556549','msg_0663e5fec8f5967a40d3f3bf76',1798689333508528);
INSERT INTO "request_ids" VALUES('default','ed75b7f50eeed742ba40809887f2c36f','f96c79d2bdc8ac00078fff251fa0efa0','msg_0663e5fec9408ef7db585d154c',1798689333527936);
INSERT INTO "request_ids" VALUES('default','bd8eb03227002417e6b20f5c4cfafcd6','0b3cda352c6ac7e5afc56d7ab903348f','msg_0663e5feca00fb16184c0b7233',1798689333577583);
INSERT INTO "request_ids" VALUES('default','5f137b3834887c042fc342bb702a7fc9','142c89a157d4ec068b58ade4fc6311f9','msg_0663e5feca39746cdb10e013e2',1798689333592402);
INSERT INTO "request_ids" VALUES('default','b46ea0de81b70c56a50ff2244a65a067','3760373378a17a28f85f842210f98975','msg_0663e5feca80825c5072efcda3',1798689333611012);
INSERT INTO "request_ids" VALUES('default','8d66c312127836f76e4d8245c9e1d50d','e218695972daaea483b2a11f7bbd8544','msg_0663e5fecb66d7a101609226f7',1798689333672732);
INSERT INTO "request_ids" VALUES('default','b48b618c324de027fca935a1c677fdad','412eb32c3b5282552be3876aa4d1a943','msg_0663e5fecbb30992111b222eb4',1798689333693649);
INSERT INTO "request_ids" VALUES('default','095280d4184513cfdd1e7c86ce156d0e','0d16dc14e0a846f3514b0367c29757d3','mem_0663e5fecc70dc4242bcc08618',1798689333737515);
CREATE TABLE rooms (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	message_count BIGINT NOT NULL, 
	last_sequence BIGINT NOT NULL, 
	create_time BIGINT NOT NULL, 
	update_time BIGINT NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "rooms" VALUES('default','!ops-7:example.org',13,13,1798689332812696,1798689333689920);
CREATE TABLE shelf_items (
	company TEXT NOT NULL, 
	shelf TEXT NOT NULL, 
	id TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	written BIGINT NOT NULL, 
	write_time BIGINT NOT NULL, 
	digest TEXT NOT NULL, 
	size INTEGER NOT NULL, 
	lease_time BIGINT NOT NULL, 
	model TEXT, 
	vectors BLOB, 
	PRIMARY KEY (company, shelf, id)
);
INSERT INTO "shelf_items" VALUES('default','memories','mem_0663e5febda2c7bd6739901f2f',1,1,1798689332772008,'17d3f11e8feb26d2',23,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','memories','mem_0663e5febdd9a4a40f1813bdf0',4,4,1798689332791294,'',0,0,NULL,NULL);
INSERT INTO "shelf_items" VALUES('default','memories','mem_0663e5febdf48f18fda692a7a5',3,3,1798689332791116,'3b9ea93812a228ca',16,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','memories','mem_0663e5febe1b11dcf14d61fc74',5,5,1798689332798157,'360a807062cdd3b5',14,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5febe54ec2cd0c10b0b05',1,1,1798689332817600,'b951edb5a899b852',14,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec06f2f212bb33fe921',2,2,1798689332951616,'f698184915c76d73',16,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec34d34c69494cd75bd',3,3,1798689333139006,'91ca277ff73d91e2',331,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec39910cb17863ccba8',4,4,1798689333157823,'3577f489855d1925',6,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec42b83ce5e84fdf2c2',5,5,1798689333194721,'172d42f4b3f56bee',16,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec4fa8e1802a6a1fa67',6,6,1798689333248036,'3912093cd9515777',95,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec8f5967a40d3f3bf76',7,7,1798689333508410,'361f151f3fc5e527',86,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fec9408ef7db585d154c',8,8,1798689333527815,'41e224c9b35d069b',25,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5feca00fb16184c0b7233',9,9,1798689333577413,'17616d97b82dbf99',100,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5feca39746cdb10e013e2',10,10,1798689333592269,'1adabead462a74ee',13,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5feca80825c5072efcda3',11,11,1798689333610811,'54fac9e68c03dfb5',104,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fecb66d7a101609226f7',12,12,1798689333671007,'49860e700253734f',77,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','room:!ops-7:example.org','msg_0663e5fecbb30992111b222eb4',13,13,1798689333691493,'db280016fdc87842',219,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','memories','mem_0663e5fecc70dc4242bcc08618',6,6,1798689333737335,'ebaabad9b2b2a224',18,0,'',NULL);
CREATE TABLE shelves (
	company TEXT NOT NULL, 
	shelf TEXT NOT NULL, 
	epoch TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (company, shelf)
);
INSERT INTO "shelves" VALUES('default','memories','eef50d17cbccce06',6);
INSERT INTO "shelves" VALUES('default','room:!ops-7:example.org','8261e2505f78ab1d',13);
CREATE TABLE thread_spans (
	company TEXT NOT NULL, 
	room_id TEXT NOT NULL, 
	last_sequence BIGINT NOT NULL, 
	thread_id TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	first_sequence BIGINT NOT NULL, 
	PRIMARY KEY (company, room_id, last_sequence)
);
INSERT INTO "thread_spans" VALUES('default','!ops-7:example.org',1,'vat','[]',1);
INSERT INTO "thread_spans" VALUES('default','!ops-7:example.org',10,'task_0663e5fec88ea977abc4d893bd','[]',8);
INSERT INTO "thread_spans" VALUES('default','!ops-7:example.org',9,'task_0663e5fec88ea977abc4d893bd','["Developer"]',9);
CREATE INDEX ix_request_ids_create_time ON request_ids (create_time);
CREATE INDEX shelf_items_by_model ON shelf_items (model, write_time);
CREATE INDEX shelf_items_by_revision ON shelf_items (company, shelf, revision);
CREATE INDEX ix_companies_upkeep_time ON companies (upkeep_time);
CREATE UNIQUE INDEX memories_in_order ON memories (company, position);
CREATE INDEX memories_by_room ON memories (company, room_id, type);
CREATE INDEX links_by_target ON links (company, target_id);
CREATE UNIQUE INDEX messages_in_order ON messages (company, room_id, sequence);
CREATE INDEX messages_by_withheld ON messages (company, room_id, withheld);
CREATE INDEX messages_by_thread ON messages (company, room_id, thread_id, sequence);
CREATE INDEX thread_spans_by_thread ON thread_spans (company, room_id, thread_id);
CREATE INDEX memories_of_room_in_order ON memories (company, room_id, position);
CREATE INDEX memories_of_type_in_order ON memories (company, type, position);
CREATE INDEX memories_by_supersedes ON memories (company, supersedes, position);
COMMIT;
