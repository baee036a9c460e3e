"""The words that APIs use, for the Korean words and the abbreviations of everyday work.

The embedder often misses a short request, and neither 댓글 nor "PR" matches a tool's English name.
"""

import re

# A verb is listed by the part that its forms begin with: 만들 covers 만들어줘 and 만들고.
_GLOSSARY = """
생성 create; 만들 create; 만드 create; 추가 add; 넣 add; 담아 add; 달아 add; 붙여 add; 남겨 add;
올려 create upload; 등록 register create; 첨부 attach attachment; 작성 write; 써줘 write;
삭제 delete; 제거 remove; 지워 delete; 지울 delete; 지우 delete; 없애 remove; 날려 delete;
빼 remove; 떼 remove; 비워 clear; 해제 remove; 초기화 reset; 수정 update; 변경 change; 바꿔 change;
바꿀 change; 바꾸 change; 고쳐 edit; 고치 edit; 편집 edit; 갱신 update; 업데이트 update;
교체 replace; 지정 set; 미뤄 postpone; 연기 postpone; 활성화 enable; 비활성화 disable; 켜줘 enable;
꺼줘 disable; 보관 archive; 조회 get list; 목록 list; 리스트 list; 보여 show; 봐줘 check;
검색 search; 찾아 find; 찾기 find; 확인 check; 읽어 read; 읽기 read; 가져 get; 저장 save;
기억 remember; 전송 send; 보내 send; 발송 send; 실행 run; 돌려 run; 시작 start; 중지 stop;
중단 stop; 정지 stop; 멈춰 pause; 일시정지 pause; 재개 resume; 재시작 restart; 종료 close; 닫 close;
열어 open; 해결 resolve; 취소 cancel; 해지 cancel; 승인 approve; 거절 reject; 반려 reject;
요청 request; 예약 book reserve; 구매 buy; 판매 sell; 적용 apply; 계산 calculate; 변환 convert;
번역 translate; 요약 summarize; 분석 analyze; 비교 compare; 추천 recommend; 추적 track; 공유 share;
초대 invite; 할당 assign; 배정 assign; 복사 copy; 이동 move; 옮겨 move; 업로드 upload;
다운로드 download; 내보내 export; 병합 merge; 머지 merge; 배포 deploy; 복구 restore; 복원 restore;
백업 backup; 연결 connect; 설치 install; 차단 block; 고정 pin; 정렬 sort; 로그인 login;
로그아웃 logout; 가입 sign up; 팔로우 follow; 사용자 user; 유저 user; 회원 member; 멤버 member;
팀원 team member; 팀 team; 고객 customer; 직원 employee; 담당자 assignee; 관리자 admin;
계정 account; 계좌 account; 프로필 profile; 이름 name; 제목 title; 설명 description; 주소 address;
전화 phone; 연락처 contact; 이메일 email; 메일 mail; 비밀번호 password; 권한 permission; 역할 role;
그룹 group; 조직 organization; 회사 company; 프로젝트 project; 작업 task; 업무 task; 이슈 issue;
티켓 ticket; 댓글 comment; 코멘트 comment; 답글 reply; 메시지 message; 메세지 message; 채널 channel;
스레드 thread; 알림 notification; 알람 alarm; 게시글 post; 메모 note; 일정 schedule event;
마감 deadline due; 기한 deadline due; 회의 meeting; 달력 calendar; 캘린더 calendar; 이벤트 event;
문서 document; 파일 file; 폴더 folder; 페이지 page; 위키 wiki; 보고서 report; 리포트 report;
대시보드 dashboard; 보드 board; 양식 form; 템플릿 template; 이미지 image; 사진 photo image;
영상 video; 링크 link; 태그 tag; 라벨 label; 레이블 label; 분류 category; 카테고리 category;
상태 status; 우선순위 priority; 상세 details; 내역 history; 이력 history; 기록 history;
통계 statistics; 개수 count; 설정 settings config; 규칙 rule; 정책 policy; 결정 decision;
의사결정 decision; 지식 knowledge; 최신 latest; 최근 recent; 현재 current; 오늘 today; 전체 all;
모든 all; 공개 public; 비공개 private; 주문 order; 상품 product; 제품 product; 장바구니 cart;
결제 payment; 환불 refund; 반품 return; 배송 delivery shipment; 배송지 delivery address;
택배 parcel shipment; 쿠폰 coupon; 할인 discount; 가격 price; 재고 inventory stock; 매장 store;
후기 review; 리뷰 review; 리뷰어 reviewer; 구독 subscription; 청구서 invoice; 영수증 receipt;
매출 sales revenue; 비용 cost; 예산 budget; 잔액 balance; 계약 contract; 송금 transfer;
이체 transfer; 거래 transaction; 세금 tax; 환율 exchange rate; 급여 salary; 휴가 leave; 채용 job;
서버 server; 서비스 service; 노드 node; 클러스터 cluster; 컨테이너 container; 파드 pod;
네임스페이스 namespace; 볼륨 volume; 시크릿 secret; 리소스 resource; 할당량 quota; 토큰 token;
변수 variable; 로그 log; 오류 error; 에러 error; 버그 bug; 장애 incident; 지표 metric;
모니터 monitor; 데이터베이스 database; 테이블 table; 쿼리 query; 저장소 repository; 레포 repository;
리포지토리 repository; 브랜치 branch; 커밋 commit; 포크 fork; 코드 code; 빌드 build;
파이프라인 pipeline; 테스트 test; 버전 version; 릴리스 release; 릴리즈 release; 마일스톤 milestone;
스프린트 sprint; 웹훅 webhook; 명령 command; 스크립트 script; 터미널 shell; 인터넷 web;
사이트 website; 네트워크 network; 도메인 domain; 뉴스 news; 날씨 weather; 시간 time; 날짜 date;
위치 location
"""
_ENGLISH = {words[0]: words[1:] for words in map(str.split, _GLOSSARY.split(";"))}
_ENTRY = re.compile("|".join(sorted(_ENGLISH, key=len, reverse=True)))  # the longest first
# Only at the start of a word, as 로그 is no part of 프로그램. A compound is several in a row.
_COMPOUND = re.compile(rf"(?<![가-힣])(?:{_ENTRY.pattern})+")

_SHORT_FORMS = {
    "pr": "pull request",
    "mr": "merge request",
    "dm": "direct message",
    "db": "database",
    "msg": "message",
    "env": "environment",
    "ack": "acknowledge",
    "ticket": "ticket issue",
    "bug": "bug issue",
}
_SHORT_FORM = re.compile(rf"\b(?!Mr\b)(?i:({'|'.join(_SHORT_FORMS)})s?)\b", re.ASCII)


def spelled_out(text: str) -> str:
    return _SHORT_FORM.sub(lambda match: _SHORT_FORMS[match[1].lower()], text)


def english_words(text: str) -> list[str]:
    """The English for each glossary word in the text, without repeats."""
    entries = (entry for compound in _COMPOUND.findall(text) for entry in _ENTRY.findall(compound))
    return list(dict.fromkeys(word for entry in entries for word in _ENGLISH[entry]))
