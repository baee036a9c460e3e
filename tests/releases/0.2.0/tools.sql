BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE companies (
	company TEXT NOT NULL, 
	version TEXT NOT NULL, 
	PRIMARY KEY (company)
);
INSERT INTO "companies" VALUES('default','40b670a43248a586');
CREATE TABLE executions (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	state INTEGER NOT NULL, 
	lapse_time BIGINT, 
	tool_name TEXT NOT NULL, 
	tool_version TEXT NOT NULL, 
	role TEXT NOT NULL, 
	role_key TEXT NOT NULL, 
	room_id TEXT NOT NULL, 
	turn_id TEXT NOT NULL, 
	author TEXT NOT NULL, 
	principal TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	claims_json TEXT NOT NULL, 
	decider TEXT NOT NULL, 
	decision_reason TEXT NOT NULL, 
	create_time BIGINT NOT NULL, 
	expire_time BIGINT, 
	decide_time BIGINT, 
	end_time BIGINT, 
	truncated BOOLEAN NOT NULL, 
	arguments_json TEXT NOT NULL, 
	output TEXT NOT NULL, granted BOOLEAN DEFAULT 1 NOT NULL, output_expired BOOLEAN DEFAULT 0 NOT NULL, whole_output TEXT, thread_id TEXT DEFAULT '' NOT NULL, repository_id TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "executions" VALUES('default','exec_0663e5fec2c4df6340eee68d3c',3,NULL,'knowledge_search','fcc94e64b9cc47632f126ad4','CTO','cto','!ops-7:example.org','turn_0663e5fec039c705da438be50e','cto','local','turn_0663e5fec039c705da438be50e/1/0','{"sub": "local", "company": "default", "roles": [], "rooms": [], "approve": false, "admin": true}','','',1798689333101833,NULL,NULL,1798689333125671,0,'{"query": "standup"}','Company knowledge:
- [mem_0663e5febdf48f18fda692a7a5] (decision, 2026-12-31): Standup is at 11
- [mem_0663e5febda2c7bd6739901f2f] (rule, 2026-12-31) 배포: 금요일에는 배포를 하지 않는다

Said in this room:
- [msg_0663e5fec06f2f212bb33fe921] (person) local, 2026-12-31 12:55 KST: When is standup?',1,0,NULL,'','');
INSERT INTO "executions" VALUES('default','exec_0663e5fec4ddaae4e0f9931316',1,2798689333239198,'store_knowledge','1fb58c954ad0ecfb4fb5d402','CTO','cto','!ops-7:example.org','turn_0663e5fec416c44873658a53ce','cto','local','turn_0663e5fec416c44873658a53ce/1/0','{"sub": "local", "company": "default", "roles": [], "rooms": [], "approve": false, "admin": true}','','',1798689333239251,2798689333239198,NULL,NULL,0,'{"content": "Reviews need two approvals", "type": "RULE"}','',1,0,NULL,'','');
INSERT INTO "executions" VALUES('default','exec_0663e5fec755af232c2d82e3a5',3,NULL,'file_write','5a7b83d7fc624ea379b9e94c','Developer','developer','!ops-7:example.org','','','local','','{"sub": "local", "company": "default", "roles": [], "rooms": [], "approve": false, "admin": true}','','',1798689333401041,NULL,NULL,1798689333469173,0,'{"path": "vat.py", "content": "RATE = 11  # \ubd80\uac00\uc138\n"}','Wrote 23 bytes to vat.py.',1,0,NULL,'vat','shop');
CREATE TABLE first_grants_given (
	company TEXT NOT NULL, 
	builtin TEXT NOT NULL, 
	PRIMARY KEY (company, builtin)
);
INSERT INTO "first_grants_given" VALUES('default','web_search');
INSERT INTO "first_grants_given" VALUES('default','web_fetch');
INSERT INTO "first_grants_given" VALUES('default','file_read');
INSERT INTO "first_grants_given" VALUES('default','file_write');
INSERT INTO "first_grants_given" VALUES('default','shell_exec');
INSERT INTO "first_grants_given" VALUES('default','knowledge_search');
INSERT INTO "first_grants_given" VALUES('default','store_knowledge');
INSERT INTO "first_grants_given" VALUES('default','file_edit');
INSERT INTO "first_grants_given" VALUES('default','file_search');
INSERT INTO "first_grants_given" VALUES('default','repository_setup');
INSERT INTO "first_grants_given" VALUES('default','sprint_start');
INSERT INTO "first_grants_given" VALUES('default','schedule_create');
INSERT INTO "first_grants_given" VALUES('default','task_create');
INSERT INTO "first_grants_given" VALUES('default','task_list');
CREATE TABLE grants (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	role_key TEXT NOT NULL, 
	tool_pattern TEXT NOT NULL, 
	max_risk INTEGER NOT NULL, 
	approval INTEGER NOT NULL, 
	create_time BIGINT NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "grants" VALUES('default','grant_0663e5febecc02e2a1cd77d089','*','*','web_search',0,2,1798689332841507);
INSERT INTO "grants" VALUES('default','grant_0663e5febed602d66e0e219899','*','*','web_fetch',0,2,1798689332844055);
INSERT INTO "grants" VALUES('default','grant_0663e5febed87a90dc79cbe566','*','*','knowledge_search',0,2,1798689332844674);
INSERT INTO "grants" VALUES('default','grant_0663e5febedaa79e804e625953','*','*','store_knowledge',0,2,1798689332845231);
INSERT INTO "grants" VALUES('default','grant_0663e5febedcab932538cd5cff','CTO','cto','file_read',0,2,1798689332845745);
INSERT INTO "grants" VALUES('default','grant_0663e5febedf2bad5a87d20ed1','CTO','cto','shell_exec',0,1,1798689332846389);
INSERT INTO "grants" VALUES('default','grant_0663e5febee137b8f2a5278f65','CTO','cto','file_search',0,2,1798689332846909);
INSERT INTO "grants" VALUES('default','grant_0663e5febee30a053a7698ddd3','CTO','cto','sprint_start',0,1,1798689332847375);
INSERT INTO "grants" VALUES('default','grant_0663e5febee50db41026d628fe','CTO','cto','schedule_create',0,1,1798689332847890);
INSERT INTO "grants" VALUES('default','grant_0663e5febee6e36f6a8f32a8cc','CTO','cto','task_create',0,2,1798689332848360);
INSERT INTO "grants" VALUES('default','grant_0663e5febee8d95a8ab2e6c7f8','CTO','cto','task_list',0,2,1798689332848863);
INSERT INTO "grants" VALUES('default','grant_0663e5febeeac44ee8bfd35903','Developer','developer','file_read',0,2,1798689332849356);
INSERT INTO "grants" VALUES('default','grant_0663e5febeecbf96f19d34ef7e','Developer','developer','file_write',0,2,1798689332849861);
INSERT INTO "grants" VALUES('default','grant_0663e5febeef4eac08734a48e2','Developer','developer','shell_exec',0,1,1798689332850517);
INSERT INTO "grants" VALUES('default','grant_0663e5febef1375e0ad95fb00e','Developer','developer','file_edit',0,2,1798689332851006);
INSERT INTO "grants" VALUES('default','grant_0663e5febef31930650bc22440','Developer','developer','file_search',0,2,1798689332851487);
INSERT INTO "grants" VALUES('default','grant_0663e5febef5144ee217a6b13d','Developer','developer','repository_setup',0,1,1798689332851995);
INSERT INTO "grants" VALUES('default','grant_0663e5febef76fcdeecd7e56a9','Developer','developer','schedule_create',0,1,1798689332852599);
INSERT INTO "grants" VALUES('default','grant_0663e5febef96babdc9d2b6f17','Developer','developer','task_create',0,2,1798689332853107);
INSERT INTO "grants" VALUES('default','grant_0663e5febefc09ae8983ddd9f1','Developer','developer','task_list',0,2,1798689332853778);
INSERT INTO "grants" VALUES('default','grant_0663e5febefe5f222b898fc523','PM','pm','sprint_start',0,1,1798689332854375);
INSERT INTO "grants" VALUES('default','grant_0663e5febf00486ff4623d8bd9','PM','pm','schedule_create',0,1,1798689332854863);
INSERT INTO "grants" VALUES('default','grant_0663e5febf0213386a367b3273','PM','pm','task_create',0,2,1798689332855322);
INSERT INTO "grants" VALUES('default','grant_0663e5febf03e90ce24f9f5c13','PM','pm','task_list',0,2,1798689332855790);
INSERT INTO "grants" VALUES('default','grant_0663e5fec002770310609fe69a','Support','support','shop__*',0,0,1798689332920968);
CREATE TABLE learned_relations (
	company TEXT NOT NULL, 
	use_id TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	provider TEXT NOT NULL, 
	argument TEXT NOT NULL, 
	PRIMARY KEY (company, use_id, tool, provider)
);
CREATE TABLE repositories (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	repository BLOB NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "repositories" VALUES('default','shop','506f76e2b999cec5',X'0A0473686F70121F687474703A2F2F3132372E302E302E313A34363234392F73686F702E6769741A046D61696E220468697665520C08B5A4D7D90610B8DD82BA015A0C08B5A4D7D90610D0CF84BA01621030366536373139383036323636663965');
CREATE TABLE request_ids (
	company TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	result TEXT NOT NULL, 
	create_time BIGINT NOT NULL, 
	PRIMARY KEY (company, "key")
);
INSERT INTO "request_ids" VALUES('default','de53d8d3d16a82987a46f2abc9c5b316','4a5eaf187121c6d207d4b1f104771b29','exec_0663e5fec2c4df6340eee68d3c',1798689333105384);
INSERT INTO "request_ids" VALUES('default','81410aa6e2d8f1225de73c6261280512','148020ab7faf751b86ee4c65abc089cd','exec_0663e5fec4ddaae4e0f9931316',1798689333241089);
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
INSERT INTO "shelf_items" VALUES('default','tools','file_edit',1,1,1798689332871194,'b2482b368e5bb7d6',366,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','file_read',2,2,1798689332871194,'59b5fc7d7d97d733',410,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','file_search',3,3,1798689332871194,'a37db6dd854424d6',532,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','file_write',4,4,1798689332871194,'f5590c571b638111',351,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','knowledge_search',5,5,1798689332871194,'d2c8ca47296a9b0d',1196,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','repository_setup',6,6,1798689332871194,'853c687bd20de548',629,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','schedule_create',7,7,1798689332871194,'9fb129ea02b3025e',538,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','shell_exec',8,8,1798689332871194,'bcdcbcf92166dd68',393,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','sprint_start',9,9,1798689332871194,'63bf08efc2b2623c',1276,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','store_knowledge',10,10,1798689332871194,'8ac8eadc0f76710d',935,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','task_create',11,11,1798689332871194,'f6030d5fc8c53e99',258,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','task_list',12,12,1798689332871194,'b5254069425fa7d6',436,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','web_fetch',13,13,1798689332871194,'5291930ce94684f4',248,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','web_search',14,14,1798689332871194,'17686b3b81ddf852',295,0,'',NULL);
INSERT INTO "shelf_items" VALUES('default','tools','shop__ping',15,15,1798689332886800,'4d333fc558f619d6',68,0,'',NULL);
CREATE TABLE shelves (
	company TEXT NOT NULL, 
	shelf TEXT NOT NULL, 
	epoch TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (company, shelf)
);
INSERT INTO "shelves" VALUES('default','tools','f0aa67d149ad6374',15);
CREATE TABLE sources (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	home TEXT NOT NULL, 
	shown BLOB NOT NULL, 
	given BLOB NOT NULL, 
	PRIMARY KEY (company, id)
);
INSERT INTO "sources" VALUES('default','builtin','',X'0A076275696C74696E380E4AC0010A0966696C655F656469740A0966696C655F726561640A0B66696C655F7365617263680A0A66696C655F77726974650A106B6E6F776C656467655F7365617263680A107265706F7369746F72795F73657475700A0F7363686564756C655F6372656174650A0A7368656C6C5F657865630A0C737072696E745F73746172740A0F73746F72655F6B6E6F776C656467650A0B7461736B5F6372656174650A097461736B5F6C6973740A097765625F66657463680A0A7765625F736561726368200E520C08B4A4D7D9061088A9ABA0035A0C08B4A4D7D9061088A9ABA003621038326633386261313230303039326137',X'0A076275696C74696E');
INSERT INTO "sources" VALUES('default','shop','',X'0A0473686F701216121468747470733A2F2F73686F702E6578616D706C6538014A0E0A0A73686F705F5F70696E672001520C08B4A4D7D9061080C0ABA7035A0C08B4A4D7D9061080C0ABA7036210393331623731373835343266613461646A0453686F70',X'0A0473686F7012B6010A9D017B226F70656E617069223A2022332E312E30222C2022696E666F223A207B227469746C65223A202253686F70222C202276657273696F6E223A202231227D2C20227061746873223A207B222F70696E67223A207B22676574223A207B226F7065726174696F6E4964223A202270696E67222C202273756D6D617279223A2022436865636B2074686174207468652073686F70206973207570227D7D7D7D121468747470733A2F2F73686F702E6578616D706C65');
CREATE TABLE tool_uses (
	company TEXT NOT NULL, 
	id TEXT NOT NULL, 
	room_id TEXT NOT NULL, 
	create_time BIGINT NOT NULL, 
	tool_names TEXT NOT NULL, 
	task TEXT NOT NULL, 
	PRIMARY KEY (company, id)
);
CREATE TABLE tools (
	company TEXT NOT NULL, 
	name TEXT NOT NULL, 
	source_id TEXT NOT NULL, 
	operation TEXT NOT NULL, 
	risk INTEGER NOT NULL, 
	unavailable TEXT NOT NULL, 
	risk_override INTEGER, 
	disabled BOOLEAN NOT NULL, 
	awaits_index BOOLEAN NOT NULL, 
	digest TEXT NOT NULL, 
	derived_digest TEXT NOT NULL, 
	trait TEXT NOT NULL, 
	relations_json TEXT NOT NULL, 
	description TEXT NOT NULL, 
	description_override TEXT, 
	heading TEXT NOT NULL, 
	details TEXT NOT NULL, 
	indexed_text TEXT NOT NULL, 
	binding_json TEXT NOT NULL, 
	schema_json TEXT NOT NULL, 
	PRIMARY KEY (company, name)
);
INSERT INTO "tools" VALUES('default','web_search','builtin','web_search',1,'',NULL,0,0,'ee11b26bde12a3b60480fcd6','f8bb5014c529661860df60de','','[]','Search the web for current or public information, such as news or documentation. Returns titles, links and snippets.',NULL,'web search','query: What to search for.','web search
web search: Search the web for current or public information, such as news or documentation. Returns titles, links and snippets.
web search: query: What to search for.
Search the web for current or public information, such as news or documentation.
Returns titles, links and snippets.','{}','{"type":"object","properties":{"query":{"type":"string","description":"What to search for.","minLength":1}},"required":["query"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','web_fetch','builtin','web_fetch',1,'',NULL,0,0,'6e25e2723499c24c41e38c03','14b873bbbf91023cd30e5f9b','','[]','Fetch a web page by its URL and return its readable text.',NULL,'web fetch','url: The http or https address. offset: Where to go on from, when an earlier result was only a part.','web fetch
web fetch: Fetch a web page by its URL and return its readable text.
web fetch: url: The http or https address. offset: Where to go on from, when an earlier result was only a part.
Fetch a web page by its URL and return its readable text.','{}','{"type":"object","properties":{"url":{"type":"string","description":"The http or https address."},"offset":{"type":"integer","minimum":0,"description":"Where to go on from, when an earlier result was only a part."}},"required":["url"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','file_read','builtin','file_read',1,'',NULL,0,0,'dcfae5427b6fb3fe4b82b51c','261589e3adffa6262b4c3d75','','[]','Read a text file in the workspace, or list the files in a folder ("." is the top).',NULL,'file read','path: The path, relative to the workspace. offset: Where to go on from, when an earlier result was only a part. start line: Gives numbered lines, from this one on. The first is 1. end line: The last line to give.','file read
file read: Read a text file in the workspace, or list the files in a folder ("." is the top).
file read: path: The path, relative to the workspace. offset: Where to go on from, when an earlier result was only a part. start line: Gives numbered lines, from this one on. The first is 1. end line: The last line to give.
Read a text file in the workspace, or list the files in a folder ("." is the top).','{}','{"type":"object","properties":{"path":{"type":"string","description":"The path, relative to the workspace.","minLength":1},"offset":{"type":"integer","minimum":0,"description":"Where to go on from, when an earlier result was only a part."},"start_line":{"type":"integer","minimum":1,"description":"Gives numbered lines, from this one on. The first is 1."},"end_line":{"type":"integer","minimum":1,"description":"The last line to give."}},"required":["path"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','file_write','builtin','file_write',2,'',NULL,0,0,'88ffba9f8c9b8cc4d4cd64f2','26ab567a0ae4bd26e6ee21c3','','[]','Write a text file in the workspace, creating it or replacing all of its content. To change a part of one, use file_edit.',NULL,'file write','path: The path, relative to the workspace. content: The whole new content.','file write
file write: Write a text file in the workspace, creating it or replacing all of its content. To change a part of one, use file_edit.
file write: path: The path, relative to the workspace. content: The whole new content.
Write a text file in the workspace, creating it or replacing all of its content.
To change a part of one, use file_edit.','{}','{"type":"object","properties":{"path":{"type":"string","description":"The path, relative to the workspace.","minLength":1},"content":{"type":"string","description":"The whole new content."}},"required":["path","content"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','shell_exec','builtin','shell_exec',3,'',NULL,0,0,'52df903572cc1bf3df1b8990','8d8161330d84ab815f362884','','[]','Run a shell command in the workspace, such as a script, a build or the tests, and return what it printed. Expect no network.',NULL,'shell exec','command: The command line. timeout seconds: How long it may run: normally 60 if not given, and at most 1800.','shell exec
shell exec: Run a shell command in the workspace, such as a script, a build or the tests, and return what it printed. Expect no network.
shell exec: command: The command line. timeout seconds: How long it may run: normally 60 if not given, and at most 1800.
Run a shell command in the workspace, such as a script, a build or the tests, and return what it printed.
Expect no network.','{}','{"type":"object","properties":{"command":{"type":"string","description":"The command line.","minLength":1},"timeout_seconds":{"type":"integer","minimum":1,"description":"How long it may run: normally 60 if not given, and at most 1800."}},"required":["command"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','knowledge_search','builtin','knowledge_search',1,'',NULL,0,0,'c35f593446e3998e2ecddb37','6cebab7cdde51cfbe3c78aaf','','[]','Search the company''s memory (rules, decisions, lessons and documents) and what was said earlier in this room. Give `query` to search, dates alone to list what is newest between them, or `id` to read one result whole. With the id of an execution, it returns that earlier tool call''s whole output: in parts from `offset` on, or the passages that hold the exact text in `query`.',NULL,'knowledge search','query: What to look for. type: Only memories of this type, and no messages. KNOWLEDGE LESSON DECISION RULE CULTURE PREFERENCE since: Only what was written on or after this day, as YYYY-MM-DD. until: Only what was written on or before this day, as YYYY-MM-DD. id: The id of an item that a search showed, or of an execution. offset: Where to go on from, when an earlier result was only a part.','knowledge search
knowledge search: Search the company''s memory (rules, decisions, lessons and documents) and what was said earlier in this room. Give `query` to search, dates alone to list what is newest between them, or `id` to read one result whole. With the id of an execution, it returns that earlier tool call''s whole output: in parts from `offset` on, or the passages that hold the exact text in `query`.
knowledge search: query: What to look for. type: Only memories of this type, and no messages. KNOWLEDGE LESSON DECISION RULE CULTURE PREFERENCE since: Only what was written on or after this day, as YYYY-MM-DD. until: Only what was written on or before this day, as YYYY-MM-DD. id: The id of an item that a search showed, or of an execution. offset: Where to go on from, when an earlier result was only a part.
Search the company''s memory (rules, decisions, lessons and documents) and what was said earlier in this room.
Give `query` to search, dates alone to list what is newest between them, or `id` to read one result whole.
With the id of an execution, it returns that earlier tool call''s whole output: in parts from `offset` on, or the passages that hold the exact text in `query`.','{}','{"type":"object","properties":{"query":{"type":"string","description":"What to look for."},"type":{"type":"string","description":"Only memories of this type, and no messages.","enum":["KNOWLEDGE","LESSON","DECISION","RULE","CULTURE","PREFERENCE"]},"since":{"type":"string","description":"Only what was written on or after this day, as YYYY-MM-DD."},"until":{"type":"string","description":"Only what was written on or before this day, as YYYY-MM-DD."},"id":{"type":"string","description":"The id of an item that a search showed, or of an execution."},"offset":{"type":"integer","minimum":0,"description":"Where to go on from, when an earlier result was only a part."}},"required":[],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','store_knowledge','builtin','store_knowledge',2,'',NULL,0,0,'569bdd51ec4ee6013833c4d6','f83dcfbc093206c99c444394','','[]','Remember a fact, lesson or decision for later, by saving it in the company''s memory. A rule, culture or preference, or anything for the whole company, is stored or superseded only once a person approves it.',NULL,'store knowledge','content: What to remember, written to be understood on its own. type: What it is. If left out, KNOWLEDGE, or the type of what it supersedes. KNOWLEDGE LESSON DECISION RULE CULTURE PREFERENCE title: A short heading. scope: Who will know it; this room if left out. room company supersedes: The ids of memories that this one makes out of date. Each is archived whole, so keep in `content` what still holds. It takes their scope. old memories: Leave it out; Hive fills it in.','store knowledge
store knowledge: Remember a fact, lesson or decision for later, by saving it in the company''s memory. A rule, culture or preference, or anything for the whole company, is stored or superseded only once a person approves it.
store knowledge: content: What to remember, written to be understood on its own. type: What it is. If left out, KNOWLEDGE, or the type of what it supersedes. KNOWLEDGE LESSON DECISION RULE CULTURE PREFERENCE title: A short heading. scope: Who will know it; this room if left out. room company supersedes: The ids of memories that this one makes out of date. Each is archived whole, so keep in `content` what still holds. It takes their scope. old memories: Leave it out; Hive fills it in.
Remember a fact, lesson or decision for later, by saving it in the company''s memory.
A rule, culture or preference, or anything for the whole company, is stored or superseded only once a person approves it.','{}','{"type":"object","properties":{"content":{"type":"string","description":"What to remember, written to be understood on its own.","minLength":1},"type":{"type":"string","description":"What it is. If left out, KNOWLEDGE, or the type of what it supersedes.","enum":["KNOWLEDGE","LESSON","DECISION","RULE","CULTURE","PREFERENCE"]},"title":{"type":"string","description":"A short heading.","maxLength":200},"scope":{"type":"string","description":"Who will know it; this room if left out.","enum":["room","company"]},"supersedes":{"type":["array","string"],"items":{"type":"string","minLength":1},"maxItems":5,"description":"The ids of memories that this one makes out of date. Each is archived whole, so keep in `content` what still holds. It takes their scope."},"old_memories":{"type":"array","items":{"type":"object"},"description":"Leave it out; Hive fills it in."}},"required":["content"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','file_edit','builtin','file_edit',2,'',NULL,0,0,'59c8f6842cad0471bf43dd9c','3639b0727553296331e77e6d','','[]','Edit a file in the workspace: replace one exact text that occurs once in it.',NULL,'file edit','path: The path, relative to the workspace. old text: The text as the file has it, with its indentation and without line numbers. new text: What takes its place; empty to delete it.','file edit
file edit: Edit a file in the workspace: replace one exact text that occurs once in it.
file edit: path: The path, relative to the workspace. old text: The text as the file has it, with its indentation and without line numbers. new text: What takes its place; empty to delete it.
Edit a file in the workspace: replace one exact text that occurs once in it.','{}','{"type":"object","properties":{"path":{"type":"string","description":"The path, relative to the workspace.","minLength":1},"old_text":{"type":"string","description":"The text as the file has it, with its indentation and without line numbers.","minLength":1},"new_text":{"type":"string","description":"What takes its place; empty to delete it."}},"required":["path","old_text","new_text"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','file_search','builtin','file_search',1,'',NULL,0,0,'ba6b110c4efc47e1304c27af','b7aa3c90afc23c3b6c1749b9','','[]','Search the code and files in the workspace, like grep: finds matching lines with their numbers, and matching file names. It skips what .gitignore does.',NULL,'file search','pattern: Plain text or a regular expression, in which (?i) ignores case. For file names, a part of the path or a glob such as *.py. path: Only this folder or file, relative to the workspace.','file search
file search: Search the code and files in the workspace, like grep: finds matching lines with their numbers, and matching file names. It skips what .gitignore does.
file search: pattern: Plain text or a regular expression, in which (?i) ignores case. For file names, a part of the path or a glob such as *.py. path: Only this folder or file, relative to the workspace.
Search the code and files in the workspace, like grep: finds matching lines with their numbers, and matching file names.
It skips what .gitignore does.','{}','{"type":"object","properties":{"pattern":{"type":"string","description":"Plain text or a regular expression, in which (?i) ignores case. For file names, a part of the path or a glob such as *.py.","minLength":1,"maxLength":2000},"path":{"type":"string","description":"Only this folder or file, relative to the workspace."}},"required":["pattern"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','repository_setup','builtin','repository_setup',3,'',NULL,0,0,'92722194fb40f5cf71aea570','8289e05d5d75c8aea38be2e4','','[]','Install the repository''s dependencies again, after you changed which ones it needs. It runs the setup command with a network, so a person must approve it. Ignored files are lost.',NULL,'repository setup','reason: What you changed and why, for that person. command: Hive fills this in for the person who approves. changes: Hive fills this in for the person who approves. etag: Hive fills this in for the person who approves.','repository setup
repository setup: Install the repository''s dependencies again, after you changed which ones it needs. It runs the setup command with a network, so a person must approve it. Ignored files are lost.
repository setup: reason: What you changed and why, for that person. command: Hive fills this in for the person who approves. changes: Hive fills this in for the person who approves. etag: Hive fills this in for the person who approves.
Install the repository''s dependencies again, after you changed which ones it needs.
It runs the setup command with a network, so a person must approve it.
Ignored files are lost.','{}','{"type":"object","properties":{"reason":{"type":"string","description":"What you changed and why, for that person.","minLength":1},"command":{"type":"string","description":"Hive fills this in for the person who approves."},"changes":{"type":"string","description":"Hive fills this in for the person who approves."},"etag":{"type":"string","description":"Hive fills this in for the person who approves."}},"required":["reason"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','sprint_start','builtin','sprint_start',2,'',NULL,0,0,'ca49a66f42545603c9127874','ca2bb2325fdae5d8bbde7dfa','','[]','Plan a sprint, for work that takes several steps or should go on while people are away. A person approves the plan once. Agents then do its tasks side by side, and each is checked, reviewed and merged. Keep each task small enough to review.',NULL,'sprint start','goal: What the sprint is for, in a sentence. tasks: title: One line. description: What to do, and how to tell that it is done. Its agent has not read this chat. agent id: Who does it; developer if left out. reviewer id: Another agent, who reviews it; cto if left out. check command: A command that must pass, beside the repository''s check. no repository: True if its result is only a report. after: The numbers, from 1, of earlier tasks in this list that it needs done. repository id: The repository that the tasks change; task_list names them. Code needs one. end time: The deadline, if one was given: 2026-06-30 or 2026-06-30 18:00. max tokens: The budget, if one was given. max parallel: How many tasks at once. roles: Leave it out; Hive fills it in.','sprint start
sprint start: Plan a sprint, for work that takes several steps or should go on while people are away. A person approves the plan once. Agents then do its tasks side by side, and each is checked, reviewed and merged. Keep each task small enough to review.
sprint start: goal: What the sprint is for, in a sentence. tasks: title: One line. description: What to do, and how to tell that it is done. Its agent has not read this chat. agent id: Who does it; developer if left out. reviewer id: Another agent, who reviews it; cto if left out. check command: A command that must pass, beside the repository''s check. no repository: True if its result is only a report. after: The numbers, from 1, of earlier tasks in this list that it needs done. repository id: The repository that the tasks change; task_list names them. Code needs one. end time: The deadline, if one was given: 2026-06-30 or 2026-06-30 18:00. max tokens: The budget, if one was given. max parallel: How many tasks at once. roles: Leave it out; Hive fills it in.
Plan a sprint, for work that takes several steps or should go on while people are away.
A person approves the plan once.
Agents then do its tasks side by side, and each is checked, reviewed and merged.
Keep each task small enough to review.','{}','{"type":"object","properties":{"goal":{"type":"string","description":"What the sprint is for, in a sentence.","minLength":1},"repository_id":{"type":"string","description":"The repository that the tasks change; task_list names them. Code needs one."},"tasks":{"type":"array","minItems":1,"items":{"type":"object","properties":{"title":{"type":"string","description":"One line.","minLength":1},"description":{"type":"string","description":"What to do, and how to tell that it is done. Its agent has not read this chat."},"agent_id":{"type":"string","description":"Who does it; developer if left out."},"reviewer_id":{"type":"string","description":"Another agent, who reviews it; cto if left out."},"check_command":{"type":"string","description":"A command that must pass, beside the repository''s check."},"no_repository":{"type":"boolean","description":"True if its result is only a report."},"after":{"type":"array","items":{"type":"integer","minimum":1,"maximum":10000},"description":"The numbers, from 1, of earlier tasks in this list that it needs done."}},"required":["title"],"additionalProperties":false}},"end_time":{"type":"string","description":"The deadline, if one was given: 2026-06-30 or 2026-06-30 18:00."},"max_tokens":{"type":"integer","minimum":1,"maximum":1000000000000000,"description":"The budget, if one was given."},"max_parallel":{"type":"integer","minimum":1,"maximum":32,"description":"How many tasks at once."},"roles":{"type":"array","items":{"type":"string"},"description":"Leave it out; Hive fills it in."}},"required":["goal","tasks"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','schedule_create','builtin','schedule_create',2,'',NULL,0,0,'dc8ab09839b17ec5b3e19c94','7e7eb5ac9916a82de5748c1d','','[]','Have an agent get a message in this room again and again at set times, such as for a daily standup. A person approves it.',NULL,'schedule create','cron: Five cron fields in the company''s time zone, such as 0 9 * * MON-FRI. text: What the agent is asked to do each time. agent id: Who gets it; you if left out. first run: Leave it out; Hive fills it in. roles: Leave it out; Hive fills it in.','schedule create
schedule create: Have an agent get a message in this room again and again at set times, such as for a daily standup. A person approves it.
schedule create: cron: Five cron fields in the company''s time zone, such as 0 9 * * MON-FRI. text: What the agent is asked to do each time. agent id: Who gets it; you if left out. first run: Leave it out; Hive fills it in. roles: Leave it out; Hive fills it in.
Have an agent get a message in this room again and again at set times, such as for a daily standup.
A person approves it.','{}','{"type":"object","properties":{"cron":{"type":"string","description":"Five cron fields in the company''s time zone, such as 0 9 * * MON-FRI.","minLength":1},"text":{"type":"string","description":"What the agent is asked to do each time.","minLength":1},"agent_id":{"type":"string","description":"Who gets it; you if left out."},"first_run":{"type":"string","description":"Leave it out; Hive fills it in."},"roles":{"type":"array","items":{"type":"string"},"description":"Leave it out; Hive fills it in."}},"required":["cron","text"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','task_create','builtin','task_create',2,'',NULL,0,0,'80b74a923b204f4c095e6deb','2f53a249885792fba6207daa','','[]','Add a task to this room''s backlog, for work that should be done later.',NULL,'task create','title: One line. description: What to do, written to be understood on its own.','task create
task create: Add a task to this room''s backlog, for work that should be done later.
task create: title: One line. description: What to do, written to be understood on its own.
Add a task to this room''s backlog, for work that should be done later.','{}','{"type":"object","properties":{"title":{"type":"string","description":"One line.","minLength":1},"description":{"type":"string","description":"What to do, written to be understood on its own."}},"required":["title"],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','task_list','builtin','task_list',1,'',NULL,0,0,'651c00522ceea1ff67376d7c','bcf417b4ac23d91914e09148','','[]','Show this room''s board: its repositories, sprints, open tasks and schedules, and what changed lately. Use it for a standup or a status report, and before you plan a sprint.',NULL,'task list','id: A task, to read its description and its latest report.','task list
task list: Show this room''s board: its repositories, sprints, open tasks and schedules, and what changed lately. Use it for a standup or a status report, and before you plan a sprint.
task list: id: A task, to read its description and its latest report.
Show this room''s board: its repositories, sprints, open tasks and schedules, and what changed lately.
Use it for a standup or a status report, and before you plan a sprint.','{}','{"type":"object","properties":{"id":{"type":"string","description":"A task, to read its description and its latest report."}},"required":[],"additionalProperties":false}');
INSERT INTO "tools" VALUES('default','shop__ping','shop','GET /ping',1,'',2,0,0,'272800b21fa983851d88be85','945507e7d7ced389a667b2be','','[]','Check that the shop is up',NULL,'ping','','ping
ping: Check that the shop is up
ping:
Check that the shop is up','{"kind":"openapi","server":"https://shop.example","method":"GET","path":"/ping","parameters":[]}','{"type":"object","properties":{},"additionalProperties":false}');
CREATE INDEX tools_awaiting_index ON tools (awaits_index, company, name);
CREATE INDEX tools_by_source ON tools (company, source_id, name);
CREATE INDEX grants_by_role ON grants (company, role_key);
CREATE INDEX executions_by_room ON executions (company, room_id, id);
CREATE INDEX executions_by_state ON executions (company, state, id);
CREATE INDEX executions_by_turn ON executions (company, turn_id, id);
CREATE INDEX executions_by_request ON executions (company, request_id);
CREATE INDEX ix_executions_lapse_time ON executions (lapse_time);
CREATE INDEX ix_request_ids_create_time ON request_ids (create_time);
CREATE INDEX shelf_items_by_revision ON shelf_items (company, shelf, revision);
CREATE INDEX shelf_items_by_model ON shelf_items (model, write_time);
CREATE INDEX executions_by_age ON executions (output_expired, state, end_time);
CREATE INDEX tool_uses_by_age ON tool_uses (company, create_time);
CREATE INDEX tool_uses_by_tools ON tool_uses (company, tool_names, create_time);
CREATE INDEX tool_uses_by_room ON tool_uses (company, room_id);
CREATE INDEX learned_relations_by_tool ON learned_relations (company, tool, provider, argument);
COMMIT;
