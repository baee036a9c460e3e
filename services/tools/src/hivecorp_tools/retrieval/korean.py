"""English for the Korean words of everyday work, since tools are mostly named in English.

The embedder often misses a short Korean request, and a Korean word matches no English name.
"""

import re

_GLOSSARY = """
생성 create; 만들 create; 만드 create; 추가 add; 넣어 add; 담아 add; 등록 register create;
삭제 delete; 제거 remove; 지워 delete; 지우 delete; 없애 remove; 비워 clear empty; 초기화 reset;
수정 update; 변경 change update; 바꿔 change; 바꾸 change; 편집 edit; 갱신 update;
업데이트 update; 교체 replace; 조회 get list; 목록 list; 리스트 list; 보여 show; 검색 search;
찾아 find; 찾기 find; 확인 check; 읽어 read; 읽기 read; 가져 get; 작성 write; 써줘 write;
저장 save; 기억 remember; 전송 send; 보내 send; 발송 send; 실행 run; 돌려 run; 시작 start;
중지 stop; 중단 stop; 정지 stop; 멈춰 pause; 일시정지 pause; 재개 resume; 재시작 restart;
종료 close; 닫아 close; 열어 open; 취소 cancel; 해지 cancel; 승인 approve; 거절 reject;
요청 request; 예약 book reserve; 구매 buy; 판매 sell; 적용 apply; 계산 calculate; 변환 convert;
번역 translate; 요약 summarize; 분석 analyze; 비교 compare; 추천 recommend; 예측 predict;
추적 track; 공유 share; 초대 invite; 할당 assign; 복사 copy; 이동 move; 옮겨 move; 업로드 upload;
다운로드 download; 내보내 export; 병합 merge; 배포 deploy; 복구 restore; 복원 restore;
백업 backup; 연결 connect; 설치 install; 발급 issue; 재생 play; 차단 block; 정렬 sort;
로그인 login; 로그아웃 logout; 가입 sign up; 팔로우 follow; 사용자 user; 유저 user; 회원 member;
고객 customer; 직원 employee; 사람 person; 인물 person; 계정 account; 계좌 account;
프로필 profile; 이름 name; 주소 address; 전화 phone; 연락처 contact; 이메일 email; 메일 mail;
비밀번호 password; 권한 permission; 역할 role; 그룹 group; 조직 organization; 회사 company;
프로젝트 project; 작업 task; 업무 task; 이슈 issue; 티켓 ticket; 댓글 comment; 메시지 message;
메세지 message; 채널 channel; 알림 notification; 알람 alarm; 게시글 post; 메모 note;
일정 schedule event; 회의 meeting; 달력 calendar; 캘린더 calendar; 이벤트 event; 행사 event;
문서 document; 파일 file; 폴더 folder; 페이지 page; 보고서 report; 리포트 report; 양식 form;
이미지 image; 사진 photo image; 영상 video; 링크 link; 태그 tag; 라벨 label; 분류 category;
카테고리 category; 키워드 keyword; 상태 status; 상세 details; 정보 information; 내역 history;
기록 history; 통계 statistics; 평균 average; 합계 sum; 개수 count; 설정 settings config;
규칙 rule; 정책 policy; 결정 decision; 지식 knowledge; 최신 latest; 최근 recent; 인기 popular;
현재 current; 오늘 today; 전체 all; 모든 all; 비슷 similar; 유사 similar; 근처 nearby; 주문 order;
상품 product; 제품 product; 장바구니 cart; 결제 payment; 환불 refund; 반품 return;
배송 delivery shipment; 배송지 delivery address; 택배 parcel shipment; 쿠폰 coupon; 할인 discount;
가격 price; 재고 inventory stock; 매장 store; 후기 review; 리뷰 review; 평점 rating;
구독 subscription; 청구서 invoice; 영수증 receipt; 매출 sales revenue; 비용 cost; 예산 budget;
잔액 balance; 계약 contract; 송금 transfer; 이체 transfer; 거래 transaction; 세금 tax;
환율 exchange rate; 환전 currency exchange; 주식 stock; 주가 stock price; 대출 loan;
이자 interest; 금리 interest rate; 투자 investment; 보험 insurance; 급여 salary; 휴가 leave;
채용 job; 서버 server; 서비스 service; 노드 node; 클러스터 cluster; 컨테이너 container; 파드 pod;
네임스페이스 namespace; 볼륨 volume; 시크릿 secret; 리소스 resource; 할당량 quota; 토큰 token;
로그 log; 오류 error; 에러 error; 버그 bug; 장애 incident; 지표 metric; 데이터베이스 database;
테이블 table; 쿼리 query; 저장소 repository; 브랜치 branch; 커밋 commit; 코드 code; 빌드 build;
테스트 test; 버전 version; 릴리스 release; 명령 command; 스크립트 script; 터미널 shell;
인터넷 web; 사이트 website; 네트워크 network; 도메인 domain; 날씨 weather; 기온 temperature;
온도 temperature; 예보 forecast; 뉴스 news; 기사 article; 논문 paper; 시간 time; 날짜 date;
위치 location; 지도 map; 거리 distance; 경로 route; 여행 travel; 호텔 hotel; 숙소 hotel;
항공 flight; 비행기 flight; 기차 train; 버스 bus; 택시 taxi; 자동차 car; 식당 restaurant;
맛집 restaurant; 음식 food; 요리 recipe; 영화 movie; 드라마 tv show; 배우 actor cast;
감독 director; 음악 music; 노래 song; 앨범 album; 가수 artist; 재생목록 playlist; 게임 game;
도서 book; 운동 exercise; 병원 hospital; 의사 doctor; 건강 health; 면적 area; 넓이 area;
부피 volume; 속도 speed; 확률 probability
"""
_ENGLISH = {words[0]: words[1:] for words in map(str.split, _GLOSSARY.split(";"))}
# Longest first. A word matches anywhere, since Korean joins endings and compounds to it.
_KOREAN_WORD = re.compile("|".join(sorted(_ENGLISH, key=len, reverse=True)))


def english_words(text: str) -> list[str]:
    """The English for each glossary word in the text, without repeats."""
    found = [word for korean in _KOREAN_WORD.findall(text) for word in _ENGLISH[korean]]
    return list(dict.fromkeys(found))
